"""What other clients leave in a topic: transactions, gaps, codecs and records that are bad."""

import json

from tests.faults.probes import finished, records_in
from tests.faults.workload import BAD_RECORDS, Record, Workload
from tests.support import wait_for

FLIP = b'{"model": "ctr", "success": true}'


def test_only_committed_transactions_count(live):
    producer = live.producer(transactional_id=live.namespace)
    producer.init_transactions()
    never_counted = Workload(live.namespace, seed=1)
    for commit in (False, True, False, False, True):
        producer.begin_transaction()
        live.produce((live.workload if commit else never_counted).records(500), producer)
        live.send(500)  # these lie inside of the transaction's span
        producer.commit_transaction() if commit else producer.abort_transaction()
    live.assert_exact()

    producer.begin_transaction()
    live.produce(never_counted.records(500), producer)
    live.send(500)
    live.producer(transactional_id=live.namespace).init_transactions()  # as after a crash
    live.assert_exact()

    live.redis.flushall()  # now one fetch holds them all
    live.assert_exact()


def test_every_codec_is_read(live):
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        producer = live.producer(compression_type=codec, linger_ms=100)
        live.produce(live.workload.records(2_000), producer)
    live.assert_exact()


def test_compaction_gaps_and_tombstones(bare):
    topic, producer = bare.workload.coins, bare.producer()
    compacted = {"cleanup_policy": "compact", "min_cleanable_dirty_ratio": "0", "segment_ms": "1"}
    bare.create_topic(topic, 1, **compacted)
    for _ in range(3):
        for key in range(100):
            producer.produce(topic, FLIP, str(key))
        producer.flush()
    for key in range(0, 100, 2):
        producer.produce(topic, None, str(key))
    producer.flush()

    def is_compacted():
        producer.produce(topic, None, "closes the segment before it")
        producer.flush()
        return sum(record.value() is not None for record in records_in(bare, topic)) == 50

    wait_for(is_compacted, 90, interval=0.2)
    bare.workload.count("ctr", "default", "success", 50)
    bare.start_worker()
    bare.assert_exact()


def test_each_bad_record_is_one_dead_letter_and_its_neighbours_count(rig):
    topic, producer = rig.workload.coins, rig.producer()
    item = b'{"model": "ctr", "success": 2}'
    mixed = b"[%b, %b, %b]" % (FLIP, item, FLIP), "invalid"
    for value, reason in [*BAD_RECORDS, mixed]:
        producer.produce(topic, value, partition=1)
        producer.produce(topic, FLIP, partition=1)
        rig.workload.dead_letters[reason] += 1
    producer.flush()
    rig.workload.count("ctr", "default", "success", len(BAD_RECORDS) + 3)
    rig.start_worker()
    rig.assert_exact()

    status, said = finished(rig.run("dead-letters", "--json"))
    letters = json.loads(said)["dead_letters"][::-1]
    assert status == 0 and {(d["topic"], d["partition"]) for d in letters} == {(topic, 1)}
    assert sorted((d["offset"], d["reason"], d["payload"]) for d in letters) == [
        (2 * place, reason, value[:200].decode(errors="replace"))
        for place, (value, reason) in enumerate([*BAD_RECORDS, (item, "invalid")])
    ]
    assert letters[-1]["message"] == 'item 2: "success" is true, false, 1 or 0, not "2"'


def test_what_would_take_a_model_past_its_total_is_refused(live):
    most = json.dumps([{"model": "huge", "successes": 0, "trials": 10**12}] * 1_000).encode()
    for _ in range(10):
        live.produce([Record(live.workload.coins, most)])
        live.send(100)
    fitting = 2**53 // 10**12
    live.workload.count("huge", "default", "failure", fitting * 10**12)
    live.workload.dead_letters["limit"] += 10_000 - fitting
    live.assert_exact()


def test_the_newest_10_000_dead_letters_are_kept_and_all_are_totalled(bare):
    topic = bare.workload.coins
    bare.create_topic(topic, 1)
    bare.start_worker()
    for value, reason, n in [(b"{", "not_json", 9_000), (b"\xff", "not_utf8", 3_000)]:
        bare.produce([Record(topic, value)] * n)
        bare.workload.dead_letters[reason] = n
        bare.assert_exact()

    kept = bare.beliefs.dead_letters(limit=10_000).dead_letters
    assert [letter.offset for letter in kept] == list(range(11_999, 1_999, -1))
    assert bare.redis.hlen(f"{{{bare.namespace}}}:dead-letters") == 10_000
    status, said = finished(bare.run("dead-letters", "--reason", "not_json", "--limit", 1))
    assert status == 0 and "12,000 dead letters: 9,000 not_json, 3,000 not_utf8" in said
    assert "8999" in said
