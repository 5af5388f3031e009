"""The workload with amounts and an experiment too, and their results by Python's own arithmetic."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec.json import encode

from streamer import Beliefs
from tests.faults.workload import HOUR, Record, Workload
from tests.support.feeding import histograms

CENT = 10_000  # units of the default resolution
_WITHIN = 3 * HOUR


class FullWorkload(Workload):
    def __init__(self, namespace: str, seed: int = 0) -> None:
        super().__init__(namespace, seed)
        self.amounts = f"{namespace}.amounts"
        self.exposures, self.orders = f"{namespace}-exposures", f"{namespace}-orders"
        self.topics += [self.amounts, self.exposures, self.orders]
        order = {"topic": self.orders, "unit": "user", "time": "at"}
        total = {"topic": self.orders, "key": ["shop"], "amount": "total", "time": "at"}
        self.definitions |= {
            "balance": {"kind": "amount", "step": "1h", "keep": "30d"},
            "basket": {"source": total, "step": "1h", "keep": "30d"},
            "checkout": {
                "step": "1h",
                "experiment": {
                    "control": "old",
                    "exposure": order | {"topic": self.exposures, "variant": "variant"},
                    "metrics": {
                        "bought": order | {"within": _WITHIN},
                        "revenue": order | {"amount": "total"},
                    },
                },
            },
        }
        self._cents: defaultdict[tuple[str, str, int], Counter[int]] = defaultdict(Counter)
        self._seen: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
        self._bought: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        self._balances: set[tuple[str, int]] = set()

    def records(self, events: int, ids: bool = True) -> Iterator[Record]:
        yield from super().records(events - 3 * (each := events // 12), ids)
        self.events += 3 * each
        for _ in range(each):
            yield Record(self.amounts, encode(self._balance(ids)))
            yield Record(self.exposures, encode(self._exposure()))
            yield Record(self.orders, encode(self._order()))

    def differences(self, beliefs: Beliefs) -> list[str]:
        wanted: defaultdict[str, defaultdict[Any, Counter[int]]]
        wanted = defaultdict(lambda: defaultdict(Counter))
        for (model, key, hour), cents in (self._cents | self._results()).items():
            for step in (None, hour):
                wanted[model][key, step].update(cents)
        wrong = []
        for model in ("balance", "basket", "checkout"):
            has = histograms(beliefs, model)
            wants = {place: _summary(cents) for place, cents in wanted[model].items()}
            if model == "checkout":  # which keeps no extremes
                has, wants = ({at: (*h[:2], h[4]) for at, h in x.items()} for x in (has, wants))
            places = (at for at in has.keys() | wants.keys() if has.get(at) != wants.get(at))
            wrong += [f"{model} {at}: {has.get(at)}, not {wants.get(at)}"[:300] for at in places]
        return wrong

    def _balance(self, ids: bool) -> dict[str, Any]:
        """Heavy tails of both signs. Some come twice, with one id."""
        key, at = self._key(20), self._time()
        cents = int(self._random.lognormvariate(5, 4) % 10**13) * self._random.choice((1, 1, -1))
        said: dict[str, Any] = {"model": "balance", "key": key, "amount": cents / 100, "time": at}
        if ids and self._random.random() < 0.2:
            number = self._random.randrange(self.events // 100 + 1)
            key, at, cents = "k0", self._today - number % HOUR - 1, number
            said |= {"key": key, "amount": cents / 100, "time": at, "id": number}
            if (key, number) in self._balances:
                return said
            self._balances.add((key, number))
        self._add("balance", key, at, cents)
        return said

    def _exposure(self) -> dict[str, Any]:
        user, at = self._user(), self._time()
        variant = ("old", "new")[(int(user) % 2) ^ (self._random.random() < 0.02)]
        self._seen[user].append((at, variant))
        return {"user": user, "variant": variant, "at": at}

    def _order(self) -> dict[str, Any]:
        user, shop, at = self._user(), self._key(5), self._time()
        cents = self._random.randrange(-2_000, 20_000)
        self._bought[user].append((at, cents))
        self._add("basket", shop, at, cents)
        return {"user": user, "shop": shop, "total": cents / 100, "at": at}

    def _user(self) -> str:
        """Mostly a recent one, so that workers meet at the same units."""
        return str(int(self.events / 25 * self._random.random() ** 0.1))

    def _add(self, model: str, key: str, at: int, cents: int) -> None:
        self.count(model, key, "amount", at=at)
        self._cents[model, key, at // HOUR][cents] += 1

    def _results(self) -> dict[tuple[str, str, int], Counter[int]]:
        results: defaultdict[tuple[str, str, int], Counter[int]] = defaultdict(Counter)
        for user, seen in self._seen.items():
            first, variant = min(seen)
            later = [(at, cents) for at, cents in self._bought.get(user, ()) if at >= first]
            values = {
                "(units)": 100,
                "bought": 100 * any(at <= first + _WITHIN for at, _ in later),
                "revenue": sum(cents for _, cents in later),
            }
            if len({variant for _, variant in seen}) > 1:
                values = {"(excluded)": 100}
            for metric, cents in values.items():
                if cents:
                    results["checkout", f"{metric}/{variant}", first // HOUR][cents] += 1
        return results


def _summary(cents: Counter[int]) -> tuple[Any, ...]:
    buckets: Counter[int] = Counter()
    for x, n in cents.items():
        digits = str(abs(x) * CENT)
        buckets[int(digits[:2].ljust(len(digits), "0")) * (-1 if x < 0 else 1)] += n
    sums = (sum((x * CENT) ** power * n for x, n in cents.items()) for power in (1, 2))
    return *sums, min(cents) / 100, max(cents) / 100, buckets
