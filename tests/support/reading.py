"""What a file's reader gives, and what it makes of damage."""

import random
from collections import Counter

from streamer import StreamerError
from tests.support import ROOT

REPORTS = ROOT / "tests/files/reports"


def column(beliefs, path, field, **options):
    """How often a field has each value. None stands for the rows that lack it."""
    fed = beliefs.feed(path, "m", category=field, dry_run=True, **options)
    found = Counter(fed.would_count["m"]["default"] if fed.counted else {})
    return dict(found + Counter({None: sum(fed.skipped.values())}))


def damaged(sample, times, splinters=()):
    """Copies of `sample`, each with one cut, change or insertion."""
    rng = random.Random(0)
    for _ in range(times):
        data, at = bytearray(sample), rng.randrange(len(sample))
        splinter = rng.choice([b"", rng.randbytes(1), *splinters])
        data[at : at + rng.choice([0, 1, 1, 9])] = splinter
        yield bytes(data)


def survives(beliefs, file, copies, **mapping):
    """Each gives counts or a printable error of ours, and some give each."""
    outcomes = Counter()
    for data in copies:
        try:
            beliefs.feed(file(data), "m", **mapping, dry_run=True)
            outcomes["read"] += 1
        except StreamerError as error:
            assert str(error).isprintable(), data
            outcomes["refused"] += 1
    assert outcomes.keys() == {"read", "refused"}
