import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * Kafka Streams, with each key's counts in a store.
 *
 * <p>Arguments: KAFKA TOPIC GROUP THREADS requests|flips SIZE_OF_EACH_PARTITION…
 */
public class Count {
  public static class Flip {
    public String model;
    public String key;
    public boolean success;
  }

  public static class Event {
    public String time;
    public String env;
    public Request request;
    public Response response;
  }

  public static class Request {
    public String path;
  }

  public static class Response {
    public int status;
  }

  static final ObjectMapper JSON =
      new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);
  static final ObjectReader FLIPS = JSON.readerFor(Flip.class);
  static final ObjectReader EVENTS = JSON.readerFor(Event.class);
  static boolean ofRequests;
  static final long WARM_UP = 1_000_000;

  /** One reading of the topic, as far as `sizes` in each partition. */
  static class Pass {
    final long[] sizes;
    final boolean timed;
    final AtomicBoolean started = new AtomicBoolean();
    final CountDownLatch unfinished;

    Pass(long[] sizes, boolean timed) {
      this.sizes = sizes;
      this.timed = timed;
      unfinished = new CountDownLatch(sizes.length);
    }
  }

  static class Counter extends ContextualProcessor<byte[], byte[], Void, Void> {
    final Pass pass;
    KeyValueStore<byte[], byte[]> counts;
    long seen;
    long size;

    Counter(Pass pass) {
      this.pass = pass;
    }

    @Override
    public void init(ProcessorContext<Void, Void> context) {
      super.init(context);
      counts = context.getStateStore("counts");
      size = pass.sizes[context.taskId().partition()];
    }

    @Override
    public void process(Record<byte[], byte[]> record) {
      if (seen++ == 0 && pass.timed && !pass.started.getAndSet(true)) {
        System.out.println("first record at " + System.currentTimeMillis() / 1000.0);
      }
      if (ofRequests) {
        Event event = parse(EVENTS, record.value());
        if (event.env.equals("prod")) {
          // Every time is in UTC, so its first 13 characters are its hour.
          String cell = event.request.path + " " + event.time.substring(0, 13);
          add(cell.getBytes(StandardCharsets.UTF_8), event.response.status >= 500);
        }
      } else {
        Flip flip = parse(FLIPS, record.value());
        add(record.key(), flip.success);
      }
      if (seen == size) {
        context().commit(); // so that the last commit does not wait for the interval
        pass.unfinished.countDown();
      }
    }

    void add(byte[] cell, boolean success) {
      byte[] before = counts.get(cell);
      ByteBuffer after = ByteBuffer.wrap(before == null ? new byte[16] : before.clone());
      int place = success ? 8 : 0;
      counts.put(cell, after.putLong(place, after.getLong(place) + 1).array());
    }
  }

  static <T> T parse(ObjectReader reader, byte[] value) {
    try {
      return reader.readValue(value);
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  static KafkaStreams count(String[] args, String group, Pass pass) throws InterruptedException {
    var bytes = new ByteArrayDeserializer();
    var store = Stores.keyValueStoreBuilder(
        Stores.inMemoryKeyValueStore("counts"), Serdes.ByteArray(), Serdes.ByteArray());
    Topology topology = new Topology()
        .addSource("read", bytes, bytes, args[1])
        .addProcessor("count", () -> new Counter(pass), "read")
        .addStateStore(store.withCachingEnabled(), "count");

    var settings = new Properties();
    settings.put("bootstrap.servers", args[0]);
    settings.put("application.id", group);
    settings.put("state.dir", "state");
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("num.stream.threads", args[3]);
    settings.put("commit.interval.ms", "30000");
    settings.put("producer.transaction.timeout.ms", "120000");
    settings.put("statestore.cache.max.bytes", "" + (64 << 20));
    settings.put("max.task.idle.ms", "-1");
    settings.put("consumer.max.poll.records", "10000");
    settings.put("buffered.records.per.partition", "20000");
    settings.put("consumer.max.partition.fetch.bytes", "" + (4 << 20));
    settings.put("consumer.receive.buffer.bytes", "-1");
    settings.put("consumer.heartbeat.interval.ms", "100");

    var streams = new KafkaStreams(topology, settings);
    streams.setStateListener((now, before) -> {
      if (now == KafkaStreams.State.PENDING_ERROR) Runtime.getRuntime().halt(1);
    });
    streams.start();
    pass.unfinished.await();
    return streams;
  }

  public static void main(String[] args) throws InterruptedException {
    ofRequests = args[4].equals("requests");
    long[] sizes = Arrays.stream(args).skip(5).mapToLong(Long::parseLong).toArray();
    long[] warmUp = Arrays.stream(sizes).map(n -> Math.min(n, WARM_UP / sizes.length)).toArray();
    // Closing and starting again undoes some of the compiler's work, so once is not enough.
    for (int pass = 0; pass < 3; pass++) {
      count(args, args[2] + "-warm-up-" + pass, new Pass(warmUp, false)).close();
    }
    count(args, args[2], new Pass(sizes, true));
    System.out.println("last record");
  }
}
