import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.types.Row;

/** Flink SQL in one JVM, on loopback: KAFKA TOPIC PARALLELISM SIZE_OF_EACH_PARTITION… */
public class Count {
  static final long WARM_UP = 1_000_000;
  static final Map<String, Long> COUNTS = new ConcurrentHashMap<>();
  static volatile boolean awaitsFirst;
  static final AtomicInteger unfinished = new AtomicInteger();

  static final String TABLE = """
      CREATE TABLE events (
        `time` STRING, env STRING, request ROW<path STRING>, response ROW<status INT>
      ) WITH (
        'connector' = 'kafka', 'format' = 'json', 'properties.bootstrap.servers' = '%s',
        'topic' = '%s', 'scan.startup.mode' = 'earliest-offset',
        'scan.bounded.mode' = 'specific-offsets', 'scan.bounded.specific-offsets' = '%s',
        'properties.max.poll.records' = '10000', 'properties.receive.buffer.bytes' = '-1',
        'properties.max.partition.fetch.bytes' = '4194304', 'properties.fetch.max.wait.ms' = '10'
      )""";

  // Every time is in UTC, so its first 13 characters are its hour.
  static final String QUERY = """
      SELECT path, is_error, `hour`, COUNT(*) FROM (
        SELECT request.path AS path, noted(response.status) >= 500 AS is_error,
          SUBSTRING(`time`, 1, 13) AS `hour`
        FROM events WHERE env = 'prod'
      ) GROUP BY path, is_error, `hour`""";

  /** Starts the clock at the first record, and otherwise does nothing. */
  public static class Noted extends ScalarFunction {
    public Integer eval(Integer status) {
      if (awaitsFirst) {
        awaitsFirst = false;
        System.out.println("first record at " + System.currentTimeMillis() / 1000.0);
      }
      return status;
    }
  }

  public static class Kept implements Sink<Row> {
    @Override
    public SinkWriter<Row> createWriter(WriterInitContext context) {
      return new SinkWriter<>() {
        @Override
        public void write(Row row, Context context) {
          String outcome = row.<Boolean>getFieldAs(1) ? " success " : " failure ";
          COUNTS.put(row.getField(0) + outcome + row.getField(2), row.getFieldAs(3));
        }

        @Override
        public void flush(boolean endOfInput) {
          if (endOfInput && unfinished.decrementAndGet() == 0) System.out.println("last record");
        }

        @Override
        public void close() {}
      };
    }
  }

  static void count(String[] args, long[] sizes, boolean timed) throws Exception {
    int parallelism = Integer.parseInt(args[2]);
    var settings = Configuration.fromMap(Map.of(
        "pipeline.object-reuse", "true",
        "table.exec.mini-batch.enabled", "true",
        "table.exec.mini-batch.allow-latency", "1 s",
        "table.exec.mini-batch.size", "1000000",
        "table.optimizer.agg-phase-strategy", "TWO_PHASE",
        "rest.bind-address", "127.0.0.1",
        "jobmanager.bind-host", "127.0.0.1",
        "taskmanager.bind-host", "127.0.0.1"));
    var flink = StreamExecutionEnvironment.createLocalEnvironment(parallelism, settings);
    var tables = StreamTableEnvironment.create(flink);
    String ends = IntStream.range(0, sizes.length)
        .mapToObj(n -> "partition:" + n + ",offset:" + sizes[n])
        .collect(Collectors.joining(";"));
    tables.executeSql(TABLE.formatted(args[0], args[1], ends));
    tables.createTemporarySystemFunction("noted", Noted.class);
    var schema = Schema.newBuilder().build();
    tables.toChangelogStream(tables.sqlQuery(QUERY), schema, ChangelogMode.upsert())
        .sinkTo(new Kept());
    COUNTS.clear();
    awaitsFirst = timed;
    unfinished.set(timed ? parallelism : 0);
    flink.execute();
  }

  public static void main(String[] args) throws Exception {
    long[] sizes = Arrays.stream(args).skip(3).mapToLong(Long::parseLong).toArray();
    long[] warmUp = Arrays.stream(sizes).map(n -> Math.min(n, WARM_UP / sizes.length)).toArray();
    for (int pass = 0; pass < 3; pass++) {
      count(args, warmUp, false);
    }
    count(args, sizes, true);
    System.out.println(COUNTS.entrySet().stream()
        .map(cell -> '"' + cell.getKey() + "\":" + cell.getValue())
        .collect(Collectors.joining(",", "counts {", "}")));
    Thread.currentThread().join();
  }
}
