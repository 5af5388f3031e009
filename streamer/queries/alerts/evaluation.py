"""One rule at one look: which keys fire, once they have waited out its `for`, and since when."""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from streamer.core.rules import Lengths
from streamer.queries.alerts.looks import Finding, Judge, Looks, lasted, runs

_TRACED = 50_000  # pairs of a key and a step that one pass reads to find when keys began to fire


class Evaluation(NamedTuple):
    firing: dict[str, Finding]
    """The worst first. Each has its `since`."""
    near: list[str]


def evaluate(judge: Judge, look: Looks, lengths: Lengths) -> Evaluation:
    """Only the keys for which it holds now are read further back."""
    holding: list[tuple[float, str, Finding]] = []
    near: list[str] = []
    for block in judge.verdicts(look):
        rows, keys = np.flatnonzero(block.holds), np.array(block.keys, object)
        findings = block.findings(rows, np.zeros_like(rows))
        holding += zip((-block.strength[rows, 0]).tolist(), keys[rows], findings, strict=True)
        near += keys[block.near[:, 0]].tolist()
    firing = {key: finding for _, key, finding in sorted(holding)}

    looks = look.extended(lengths.wait + look.is_live if lengths.wait else 0)
    if lengths.wait and firing:
        waited: set[str] = set()
        for block in judge.verdicts(looks, list(firing)):
            waited.update(compress(block.keys, lasted(block.holds, lengths.wait, looks)[:, -1]))
        firing = {key: finding for key, finding in firing.items() if key in waited}

    untraced = [key for key, finding in firing.items() if finding.since is None]
    for key, step in _beginnings(judge, looks, untraced, lengths.window):
        firing[key] = firing[key]._replace(since=step)
    return Evaluation(firing, sorted(key for key in near if key not in firing))


def _beginnings(
    judge: Judge, looks: Looks, keys: list[str], window: int
) -> Iterator[tuple[str, int]]:
    """The first step of each key's unbroken run. The more keys fire, the less far this looks."""
    while keys:
        size = len(looks.steps)
        if (more := min(15 * size, _TRACED // len(keys) - window - size)) <= 0:
            break
        looks, lengths = looks.extended(more), dict.fromkeys(keys, 0)
        for block in judge.verdicts(looks, keys):
            lengths.update(zip(block.keys, runs(block.holds)[:, -1].tolist(), strict=True))
        keys = [key for key, length in lengths.items() if length == size + more]
        for key, length in lengths.items():
            if length < size + more:
                yield key, looks.steps.stop - max(length, 1)
    yield from ((key, looks.steps.start) for key in keys)
