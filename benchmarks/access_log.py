"""The realistic job: a service's log of requests, as a topic that was there before us."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.workloads import FLIPS, Draws, Named, Numbers, Truth, Workload, zipf

_RECORD = (
    '{"event_id":"%08x-%04x-4%03x-a%03x-%012x","time":"%sZ","env":"%s","service":"%s",'
    '"region":"%s","trace_id":"%016x%016x","request":{"method":"%s","path":"%s","ip":"10.%d.%d.%d",'
    '"agent":"%s"},"response":{%s"bytes":%d,"latency_ms":%.1f},"user":{"id":%d,"plan":"%s"}}'
)
_AGENTS = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/126.0",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5) Safari/604.1",
    "Mozilla/5.0 (X11; Linux x86_64; rv:127.0) Firefox/127.0",
)
_NOUNS = ("orders", "users", "carts", "products", "invoices", "search", "reviews")
_PATHS = [f"/api/v2/{_NOUNS[n % len(_NOUNS)]}/{n}" for n in range(10_000)]
_SERVICES = [f"shop-{n}" for n in range(40)]
_REGIONS = ("eu-west-1", "us-east-1", "us-west-2", "ap-south-1")
_METHODS = ("GET", "POST", "PUT", "DELETE")
_PLANS = ("free", "pro", "team")
_STATUSES = {200: 85, 201: 4, 304: 4, 400: 1, 404: 3, 500: 2, 503: 1}

_MAPPINGS: dict[str, dict[str, object]] = {
    "errors": {"key": ["request.path"], "success": "response.status >= 500"},
    "slow": {"key": ["request.path"], "success": "response.latency_ms > 250"},
    "statuses": {"key": ["service"], "category": "response.status"},
    "methods": {"key": ["region"], "category": "request.method"},
    "not-found": {"key": ["region", "user.plan"], "success": "response.status == 404"},
}


class _Requests(NamedTuple):
    path: Numbers
    status: Numbers
    is_prod: NDArray[np.bool_]
    service: Numbers
    region: Numbers
    method: Numbers
    plan: Numbers
    latency: NDArray[np.float64]
    is_bad: NDArray[np.bool_]
    lacks_status: NDArray[np.bool_]


@dataclass(frozen=True)
class AccessLog(Workload):
    models: int = 1
    bad: float = 0
    """The share of records that are cut short, or whose time is none: half of them each."""
    lacking: float = 0
    """The share that have no status."""
    amounts: bool = False
    """Its one model learns the latency of each path, and not its errors."""

    uses = 12
    compression = "lz4"

    def topic(self, prefix: str) -> str:
        return f"{prefix}.requests-{self.bad}-{self.lacking}"

    def definitions(self, topic: str) -> dict[str, dict[str, object]]:
        shared = {"topic": topic, "where": ["env == prod"], "time": "time"}
        if self.amounts:
            latency = {"key": ["request.path"], "amount": "response.latency_ms"}
            return {"latency": {"step": "1h", "source": shared | latency}}
        return {
            model: {"step": "1h", "source": shared | mapping}
            for model, mapping in list(_MAPPINGS.items())[: self.models]
        }

    def spell(self, draws: Draws) -> tuple[list[bytes], list[bytes]]:
        r = self._requests(draws)
        # Multiplying by a large odd number spreads 53 random bits over all 64.
        high, low = (draws.uniform[10:] * 2**53).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        is_cut = r.is_bad & (draws.indexes % 2 == 0)
        times = np.datetime_as_string(draws.milliseconds.astype("M8[ms]"))
        statuses = np.array([f'"status":{status},' for status in _STATUSES])[r.status]
        columns = [
            *(high >> 32, high >> 16 & 0xFFFF, high >> 4 & 0xFFF, low >> 52, low & 2**48 - 1),
            np.where(r.is_bad & ~is_cut, "undefined", times),
            np.where(r.is_prod, "prod", "staging"),
            np.array(_SERVICES)[r.service],
            np.array(_REGIONS)[r.region],
            *(high * low, high ^ low),
            np.array(_METHODS)[r.method],
            paths := np.array(_PATHS)[r.path],
            *(low >> 8 & 255, low >> 16 & 255, low >> 24 & 255),
            np.array(_AGENTS)[high % len(_AGENTS)],
            np.where(r.lacks_status, "", statuses),
            *(high % 50_000, r.latency, low % 1_000_000),
            np.array(_PLANS)[r.plan],
        ]
        rows = zip(*(column.tolist() for column in columns), strict=True)
        values = [(_RECORD % row).encode() for row in rows]
        for at in np.flatnonzero(is_cut).tolist():
            values[at] = values[at][:300]
        return paths.astype("S").tolist(), values

    def truth(self, draws: Draws) -> dict[str, Truth]:
        r = self._requests(draws)
        codes = np.array(list(_STATUSES))[r.status]
        sound = r.is_prod & ~r.is_bad
        with_status = sound & ~r.lacks_status
        paths = Named(_PATHS, r.path)
        if self.amounts:
            each = Named(["amount"], np.zeros_like(r.path))
            return {"latency": Truth(paths, each, draws.hours, sound, np.rint(r.latency * 1e6))}
        segments = [f"{region}/{plan}" for region in _REGIONS for plan in _PLANS]

        def flips(successes: NDArray[np.bool_]) -> Named:
            return Named(FLIPS, successes.astype(np.intp))

        said = [
            (paths, flips(codes >= 500), with_status),
            (paths, flips(r.latency > 250), sound),
            (Named(_SERVICES, r.service), Named(list(map(str, _STATUSES)), r.status), with_status),
            (Named(_REGIONS, r.region), Named(_METHODS, r.method), sound),
            (Named(segments, r.region * len(_PLANS) + r.plan), flips(codes == 404), with_status),
        ]
        models = zip(_MAPPINGS, said[: self.models], strict=False)
        return {name: Truth(keys, o, draws.hours, counted) for name, (keys, o, counted) in models}

    def _requests(self, draws: Draws) -> _Requests:
        return _Requests(
            path=draws.pick(0, zipf(len(_PATHS))),
            status=draws.pick(1, list(_STATUSES.values())),
            is_prod=draws.uniform[2] < 0.9,
            service=draws.pick(3, zipf(len(_SERVICES))),
            region=draws.pick(4, zipf(len(_REGIONS))),
            method=draws.pick(5, [80, 14, 4, 2]),
            plan=draws.pick(6, zipf(len(_PLANS))),
            latency=np.round(5 - 90 * np.log1p(-draws.uniform[7]), 1),
            is_bad=draws.uniform[8] < self.bad,
            lacks_status=draws.uniform[9] < self.lacking,
        )


REALISTIC = AccessLog("realistic")
