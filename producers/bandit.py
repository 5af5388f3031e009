"""Play a bandit: ask which arm to pull, pull it, report the result. NAME=RATE is an arm.

    python -m producers.bandit a=0.04 b=0.05 c=0.08 --count 10000 --seed 1
    streamer compare bandit

Regret is the successes that were to be expected from the best arm alone, less those to be expected
from the arms pulled. It goes on from whatever the model has already learned.
With --rate and no --count it goes on until Ctrl-C. With neither, it makes 10,000 pulls.
"""

import argparse
import itertools
import random
import statistics
import sys
import time
from collections import Counter
from collections.abc import Mapping, Sequence

from producers.running import connected, paced, parser_for, trials, whole_number

ARMS = [("a", 0.04), ("b", 0.05), ("c", 0.08)]
REPORT_EVERY = 5.0  # seconds


def arm(text: str) -> tuple[str, float]:
    name, _, spelled = text.rpartition("=")
    try:
        if name and 0 <= (rate := float(spelled)) <= 1:
            return name, rate
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not like a=0.05, from 0 to 1")


def report(rates: Mapping[str, float], pulls: Counter[str]) -> str:
    """The regret so far, beside that of pulling every arm equally often.

    >>> print(report({"a": 0.1, "b": 0.5}, Counter(a=10, b=90)))
    100 pulls (a 10, b 90): regret 4.0, against 20.0 for even allocation
    """
    gaps = {name: max(rates.values()) - rate for name, rate in rates.items()}
    regret = sum(gaps[name] * pulls[name] for name in rates)
    even = statistics.fmean(gaps.values()) * pulls.total()
    each = ", ".join(f"{name} {pulls[name]:,}" for name in rates)
    return (
        f"{pulls.total():,} pulls ({each}): "
        f"regret {regret:,.1f}, against {even:,.1f} for even allocation"
    )


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for("bandit", __doc__)
    parser.add_argument("arms", nargs="*", type=arm, default=ARMS, metavar="NAME=RATE")
    parser.add_argument("--model", default="bandit", help="the model's name (default: bandit)")
    parser.add_argument("--step", help="keep history in steps of this length, such as 5s")
    parser.add_argument(
        "--batch", type=whole_number, default=50, help="pulls for each question (default: 50)"
    )
    options = parser.parse_args(arguments)
    rates = dict(options.arms)
    if len(rates) < len(options.arms):
        parser.error("give each arm a name of its own")
    if not options.batch:
        parser.error("--batch must be at least 1")
    chance, pulls = random.Random(options.seed), Counter[str]()
    planned: list[str] = []
    reported = time.monotonic()

    with connected(options) as beliefs:
        beliefs.define(
            options.model, kind="coin", **({"step": options.step} if options.step else {})
        )
        try:
            for _ in paced(itertools.count(), options.rate, trials(options)):
                if not planned:
                    beliefs.flush(wait=True)  # so that each choice knows all that came before
                    planned = beliefs.choose(
                        options.model, list(rates), draws=options.batch, seed=chance.getrandbits(32)
                    ).choices
                name = planned.pop()
                beliefs.observe(options.model, name, success=chance.random() < rates[name])
                pulls[name] += 1
                if time.monotonic() - reported > REPORT_EVERY:
                    print(report(rates, pulls), file=sys.stderr)
                    reported = time.monotonic()
        finally:
            if pulls:  # also after Ctrl-C
                print(report(rates, pulls))


if __name__ == "__main__":
    main()
