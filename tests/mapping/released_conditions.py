"""Seeded texts, with what release 0.1.0 made of each as a condition.

To write the file again, run this script with that release on the Python path.
"""

import json
import lzma
import random
from pathlib import Path

FILE = Path(__file__).with_suffix(".json.xz")

FIELDS = ["a", "b.c", "terms and conditions", "url matches", "time in air", "price (EUR)", "not"]
FIELDS += ["not before", "(none)", "driver's age", '"a or b"', "'x<y'", "days not in office", "or"]
VALUES = ["1", "1.10", '"1.10"', "fail", "fail or error", "ok,skipped", "OR", "null", '""', "x)"]
VALUES += ["'a, b'", "(1, 2)", "[a, 'b']", "2013-06-24", "24 June 2013", '"^/a(b|c)"', '"("', "a b"]
OPERATORS = ["==", "!=", "<", ">=", "in", "IN", "not in", "matches", "not matches"]
STRAYS = [*"()[]\"',=<!", " ", "\n", " and ", " or ", "not ", " in ", "&&"]


def text(rng, depth=2):
    shape = rng.randrange(8 if depth else 4)
    if shape == 0:
        made = rng.choice(FIELDS)
    elif shape < 4:
        made = rng.choice([" ", " ", ""]).join(map(rng.choice, (FIELDS, OPERATORS, VALUES)))
    elif shape == 4:
        made = rng.choice(["({})", "not {}"]).format(text(rng, depth - 1))
    else:
        made = rng.choice([" and ", " or ", " AND "]).join(text(rng, depth - 1) for _ in "ab")
    at = rng.randrange(len(made) + 1)
    return made[:at] + rng.choice(STRAYS) + made[at:] if rng.random() < 0.1 else made


def released():
    """By text: its field, operator and values, or None if it was refused."""
    return json.loads(lzma.decompress(FILE.read_bytes()))


if __name__ == "__main__":
    from streamer.errors import BadRequest
    from streamer.mapping import Mapping, parse_condition

    rng, said = random.Random(0), {}
    while len(said) < 3_000:
        try:
            Mapping(success=(spelled := text(rng))).check()
            condition = parse_condition(spelled)
            said[spelled] = [condition.field, condition.operator, condition.values]
        except BadRequest:
            said[spelled] = None
    FILE.write_bytes(lzma.compress(json.dumps(said).encode()))
