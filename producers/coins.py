"""Flip named coins in turn. NAME=BIAS is a coin, and NAME=BIAS:BIAS one that shifts midway.

    python -m producers.coins fair=0.5 worn=0.3:0.6 --count 10000 --seed 1
    streamer query coins

With --rate and no --count it goes on until Ctrl-C. With neither, it makes 10,000 flips.
"""

import argparse
import itertools
import random
import sys
from collections.abc import Sequence
from typing import NamedTuple

from producers.running import connected, paced, parser_for, trials, whole_number
from streamer import Beliefs


class Coin(NamedTuple):
    name: str
    before: float
    after: float


COINS = [Coin("fair", 0.5, 0.5), Coin("bent", 0.7, 0.7), Coin("worn", 0.3, 0.6)]


def coin(text: str) -> Coin:
    name, _, spelled = text.rpartition("=")
    try:
        biases = [float(bias) for bias in spelled.split(":", 1)]
        if name and all(0 <= bias <= 1 for bias in biases):
            return Coin(name, biases[0], biases[-1])
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not like fair=0.5 or worn=0.3:0.6, from 0 to 1")


def watch(beliefs: Beliefs, model: str, coin: Coin) -> None:
    """Set a rule that fires once this coin is surely nearer to its later bias."""
    beliefs.define(model, dimensions=["coin"])  # so that a rule can pick one key
    halfway, is_up = round((coin.before + coin.after) / 2, 9), coin.after > coin.before
    beliefs.define_rule(
        f"{model}-shift",
        model=model,
        only={"coin": coin.name},
        above=halfway if is_up else None,
        below=None if is_up else halfway,
        window="30s",
    )


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for("coins", __doc__)
    parser.add_argument("coins", nargs="*", type=coin, default=COINS, metavar="NAME=BIAS")
    parser.add_argument("--model", default="coins", help="the model's name (default: coins)")
    parser.add_argument("--step", help="keep history in steps of this length, such as 5s")
    parser.add_argument("--alert", action="store_true", help="set a rule that notices the shift")
    parser.add_argument(
        "--shift-after",
        type=whole_number,
        metavar="FLIPS",
        help="when biases shift (default: halfway, or after a minute if there is no end)",
    )
    options = parser.parse_args(arguments)
    shifting = next((each for each in options.coins if each.before != each.after), None)
    if options.alert and not (options.step and shifting):
        parser.error("--alert needs a coin that shifts, and history: worn=0.3:0.6 --step 5s")
    count, shift = trials(options), options.shift_after
    if shift is None:
        shift = 60 * options.rate if count is None else count / 2
    chance = random.Random(options.seed)

    with connected(options) as beliefs:
        if options.step:
            beliefs.define(options.model, kind="coin", step=options.step)
        if options.alert and shifting:
            watch(beliefs, options.model, shifting)
        flips = paced(itertools.cycle(options.coins), options.rate, count)
        for flip, (name, before, after) in enumerate(flips):
            bias = before if flip < shift else after
            beliefs.observe(options.model, name, success=chance.random() < bias)
    print(f"Flips sent: {count:,}", file=sys.stderr)


if __name__ == "__main__":
    main()
