"""Short batches from several partitions are decoded together, and each keeps its own offsets."""

FLIP = b'{"model": "m", "success": true}'


def test_dead_letters_and_deletions_go_by_each_records_own_partition(bare):
    coins, producer = f"{bare.namespace}.coins", bare.producer()
    bare.create_topic(coins, 3)

    def send(*partitions):
        for number, values in enumerate(partitions):
            for value in values:
                producer.produce(coins, value, partition=number)
        assert not producer.flush(60)

    bare.beliefs.define("m", kind="coin")
    send([FLIP] * 5, [], [FLIP] * 2)
    bare.beliefs.delete("m")
    send([b"a", FLIP], [None, FLIP, FLIP, b"b"], [FLIP, b"[1]"])
    bare.start_worker()
    bare.settle()
    assert bare.beliefs.model("m").observations == 4
    letters = bare.beliefs.dead_letters().dead_letters
    places = {letter.payload: (letter.partition, letter.offset) for letter in letters}
    assert places == {"a": (0, 5), "b": (1, 3), "1": (2, 3)}
