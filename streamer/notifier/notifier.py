"""The process: a thread that looks, and one for each destination, so none waits for another."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from streamer.errors import StreamerError, Unavailable
from streamer.notifier.announcing import Timing
from streamer.notifier.courier import Courier, Destination
from streamer.notifier.looking import look
from streamer.notifier.watcher import Watcher
from streamer.store.protocol import Store

log = logging.getLogger(__name__)

_STUCK_AFTER = 120.0
_IDLE = 0.5
_GRACE = 5.0


class Notifier:
    def __init__(self, store: Store, destinations: Sequence[Destination], timing: Timing) -> None:
        self.stopping = threading.Event()
        self._timing = timing
        self._watcher = Watcher(store, look, [each.name for each in destinations], timing)
        self._couriers = {
            each.name: Courier(store, each, lambda: self._watcher.unstored) for each in destinations
        }
        self._busy_since: dict[str, float | None] = dict.fromkeys(["alerts", *self._couriers])
        self._troubles: dict[str, str | None] = dict.fromkeys(self._busy_since)
        self._has_looked = self._has_failed = False

    def run(self) -> bool:
        """Until `stopping` is set, or, and then it returns False, something unforeseen fails."""
        turns = {"alerts": self._look} | {n: self._sender(c) for n, c in self._couriers.items()}
        threads = [threading.Thread(target=self._loop, args=t, daemon=True) for t in turns.items()]
        for thread in threads:
            thread.start()
        self.stopping.wait()
        deadline = time.monotonic() + _GRACE
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        return not self._has_failed

    def why_unhealthy(self) -> str | None:
        overdue = time.monotonic() - _STUCK_AFTER
        stuck = (name for name, since in self._busy_since.items() if since and since < overdue)
        return next((f"the loop for {name} is stuck" for name in stuck), None)

    def why_unready(self) -> str | None:
        starting = None if self._has_looked else "it has not yet looked at the alerts"
        return next(filter(None, self._troubles.values()), starting)

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily(
            "streamer_notifier_ready", "Whether /readyz passes", not self.why_unready()
        )
        sent, failures = (
            CounterMetricFamily(f"streamer_notifier_{name}", meaning, labels=["destination"])
            for name, meaning in [("sent", "Notices delivered"), ("failures", "Tries that failed")]
        )
        for name, courier in self._couriers.items():
            sent.add_metric([name], courier.sent)
            failures.add_metric([name], courier.failures)
        yield from (sent, failures)

    def _look(self) -> float:
        start = time.monotonic()
        self._watcher.turn()
        self._has_looked, took = True, time.monotonic() - start
        return max(self._timing.every - took, 2 * took)  # costly rules take a third of the time

    def _sender(self, courier: Courier) -> Callable[[], float]:
        return lambda: 0 if courier.turn() else min(self._timing.every, _IDLE)

    def _loop(self, name: str, turn: Callable[[], float]) -> None:
        """`turn` gives the seconds until the next."""
        while not self.stopping.is_set():
            self._busy_since[name] = time.monotonic()
            try:
                pause, trouble = turn(), None
            except StreamerError as error:
                pause = min(self._timing.every, 1)
                trouble = error.problem if isinstance(error, Unavailable) else str(error)
            except Exception:
                log.exception("the notifier failed")
                self._has_failed = True
                self.stopping.set()
                return
            self._busy_since[name] = None
            self._note(name, trouble)
            self.stopping.wait(pause)

    def _note(self, name: str, trouble: str | None) -> None:
        known, self._troubles[name] = set(self._troubles.values()), trouble
        if trouble and trouble not in known:
            log.warning("%s; trying again until it works", trouble)
        elif any(known) and not any(self._troubles.values()):
            log.info("working again")
