"""Roll loaded dice in turn. NAME=WEIGHT,WEIGHT,… is a die, with a weight for each face from 1 up.

    python -m producers.categories loaded=1,1,1,1,1,5 --count 10000 --seed 1
    streamer query dice loaded

With --rate and no --count it goes on until Ctrl-C. With neither, it makes 10,000 rolls.
"""

import argparse
import itertools
import math
import random
import sys
from collections.abc import Sequence
from typing import NamedTuple

from producers.running import connected, paced, parser_for, trials


class Die(NamedTuple):
    name: str
    weights: list[float]


DICE = [Die("fair", [1, 1, 1, 1, 1, 1]), Die("loaded", [1, 1, 1, 1, 1, 3])]


def die(text: str) -> Die:
    name, _, spelled = text.rpartition("=")
    try:
        weights = [float(weight) for weight in spelled.split(",")]
        if name and len(weights) > 1 and min(weights) >= 0 and 0 < sum(weights) < math.inf:
            return Die(name, weights)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(
        f"{text!r} is not like loaded=1,1,1,1,1,5: two weights or more, none negative, not all 0"
    )


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for("categories", __doc__)
    parser.add_argument("dice", nargs="*", type=die, default=DICE, metavar="NAME=WEIGHTS")
    parser.add_argument("--model", default="dice", help="the model's name (default: dice)")
    parser.add_argument("--step", help="keep history in steps of this length, such as 5s")
    options = parser.parse_args(arguments)
    count = trials(options)
    chance = random.Random(options.seed)

    with connected(options) as beliefs:
        if options.step:
            beliefs.define(options.model, kind="category", step=options.step)
        for name, weights in paced(itertools.cycle(options.dice), options.rate, count):
            [face] = chance.choices(range(1, len(weights) + 1), weights)
            beliefs.observe(options.model, name, category=face)
    print(f"Rolls sent: {count:,}", file=sys.stderr)


if __name__ == "__main__":
    main()
