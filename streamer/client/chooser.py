"""A bandit in the caller's process. Nothing here imports NumPy until the first read."""

import logging
import math
import random
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Annotated, Self

from msgspec import Meta, structs

from streamer.client.policy import Pick, Policy
from streamer.client.repeating import Repeating
from streamer.core.observations import check_model_name
from streamer.core.parsing import parse
from streamer.core.priors import check_asked_prior
from streamer.core.times import parse_duration
from streamer.errors import BadObservation, BadRequest, Conflict, StreamerError, UnknownModel
from streamer.queries.choose_question import ChooseQuestion
from streamer.queries.freshness import seconds_behind
from streamer.store.protocol import Store

log = logging.getLogger(__name__)


class _Options(ChooseQuestion, frozen=True, kw_only=True):
    every: Annotated[float, Meta(ge=0.01, le=86_400)] | str


class Chooser:
    """Chooses as `choose` does, from beliefs that a thread keeps fresh. Threads can share it.

    Get one from `Beliefs.chooser`. Of its methods, only `refresh` waits for anything.
    """

    def __init__(self, store: Store, options: Mapping[str, object]) -> None:
        """The store becomes the chooser's own, to close when it likes."""
        self._store, self._question = store, _checked(options)
        self._random = random.Random(self._question.seed)
        self._seeds = random.Random(self._random.getrandbits(64))
        self._changing = threading.Lock()
        self._policy = self._among(self._question.named(), None)
        self._counted_to = -math.inf
        self._error: Exception | None = None
        self._warnings: list[str] = []
        every = self._question.every
        seconds = parse_duration(every) if isinstance(every, str) else every
        self._reading = Repeating(self._read, seconds, store.close)
        self._reading.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def choose(self) -> Pick:
        """The key to try next, with the probability of that choice."""
        self._go_on()
        if (policy := self._policy) is None:
            why = self._error or "it has not read the model yet"
            raise Conflict(f"the chooser has no keys to choose from: {why}")
        return policy.draw(self._random)

    @property
    def age(self) -> float:
        """How many seconds old its counts are, with the workers' lag. Infinite before any."""
        self._follow_fork()
        return time.monotonic() - self._counted_to

    @property
    def error(self) -> Exception | None:
        """Why the latest read failed, if it did."""
        return self._error

    def set_keys(self, keys: Sequence[str | int]) -> None:
        """Choose among these from now on. A key that is left out is never chosen again."""
        self._go_on()
        named = parse({"model": self._question.model, "keys": keys}, ChooseQuestion).named()
        if not named:
            raise BadRequest("name at least one key to choose from")
        with self._changing:
            if named == self._question.named():
                return
            self._policy = self._among(named, self._policy)
            self._question = structs.replace(self._question, keys=tuple(named))
        self._reading.hurry()

    def refresh(self) -> None:
        """Read the store now, in this thread, and raise if that fails."""
        self._go_on()
        if error := self._reading.run():
            raise error

    def close(self) -> None:
        """Stop reading. Closing its client does this too."""
        self._reading.stop()

    def _among(self, keys: Sequence[str], before: Policy | None) -> Policy | None:
        if not keys:
            return None
        self._question.check_among(len(keys))
        return Policy.among(keys, before, self._question.pick, self._seeds)

    def _go_on(self) -> None:
        if self._reading.is_stopped:
            raise Conflict("the chooser has been closed, or its client has")
        self._follow_fork()

    def _follow_fork(self) -> None:
        if self._reading.is_inherited():
            self._changing = threading.Lock()
            self._random.seed()  # or every child would make the same choices
            self._seeds.seed()
            self._reading.start()

    def _read(self) -> Exception | None:
        question, started = self._question, time.monotonic()
        try:
            policy, lag = self._policy_for(question)
        except Exception as error:  # whatever it is, the next read may succeed
            if self._error is None:
                trace = not isinstance(error, StreamerError)
                log.warning('cannot read "%s": %s', question.model, error, exc_info=trace)
            self._error = error
            return error
        with self._changing:
            if self._question is not question:  # it may hold a key that was just retired
                policy = self._among(self._question.named(), policy)
            self._policy, self._counted_to = policy, started - lag
        if self._error is not None:
            log.info('reading "%s" again', question.model)
        self._error = None
        return None

    def _policy_for(self, question: ChooseQuestion) -> tuple[Policy | None, float]:
        """Also how many seconds the workers are behind."""
        from streamer.queries.choose import probabilities

        seeded = structs.replace(question, seed=self._seeds.getrandbits(53))
        try:
            lag = seconds_behind(self._store, self._store.read(question.model, brief=True))
            found, warnings = probabilities(self._store, seeded)
        except UnknownModel:
            if not question.keys:
                raise
            return self._among(question.named(), None), 0  # its first observation will create it
        if warnings and not self._warnings:
            log.warning('choosing from "%s": %s', question.model, "; ".join(warnings))
        self._warnings = warnings
        return Policy(found, question.pick, self._seeds), lag or 0


def _checked(options: Mapping[str, object]) -> _Options:
    """All that can be wrong whatever the store holds."""
    question = parse(options, _Options)
    if question.draws != 1:
        raise BadRequest("a chooser makes one draw for each call; for several keys, give pick")
    try:
        check_model_name(question.model)
    except BadObservation as error:
        raise BadRequest(str(error)) from None
    if question.prior is not None:
        check_asked_prior(question.prior)
    for duration in question.window, question.half_life:
        if duration is not None:
            parse_duration(duration)
    return question
