"""The mappings of an experiment's exposure and metrics, made ready to run."""

from collections import Counter
from typing import Any

import numpy as np

from streamer.core.experiments import Experiment, Exposure
from streamer.core.models import Model
from streamer.counting.coded import Coded
from streamer.counting.events import Seconds
from streamer.formats.blocks import Block
from streamer.kinds.experiment import Happening
from streamer.mapping.chunks import Chunk
from streamer.mapping.columns import Conversion, Sieve
from streamer.mapping.plan import Plan
from streamer.mapping.rows import Shared, Use


def plans_of(model: Model, topic: str, separator: str | None = None) -> list[Plan]:
    """One for each mapping through which the model reads that topic."""
    if experiment := model.experiment:
        names = [name for name, part in experiment.parts.items() if part.topic == topic]
        return [PartPlan(model.name, experiment, name, separator) for name in names]
    source = model.source
    return [Plan(model.name, source, separator)] if source and source.topic == topic else []


class PartPlan(Plan):
    """The first key field of its mapping is the unit, and any others are segments."""

    def __init__(
        self, model: str, experiment: Experiment, part: str, separator: str | None
    ) -> None:
        self._part, self._period = experiment.parts[part], experiment.period
        super().__init__(model, self._part.source, separator)
        self.kind, self.part = "experiment", part
        self._exposed = Conversion(self._exposure)

    def chunk(self, block: Block, shared: Shared | None = None) -> Chunk:
        """Its skips and warnings name the part, since an experiment has several."""
        chunk = super().chunk(block, shared)
        chunk.skipped = Counter({f"{self.part}: {why}": n for why, n in chunk.skipped.items()})
        chunk.warnings = {f"{self.part}: {each}": holds for each, holds in chunk.warnings.items()}
        return chunk

    def _key_uses(self) -> list[Use]:
        unit, *segments = self.mapping.key
        return [self._use("key", unit), *(self._use("segment", field) for field in segments)]

    def _combined(
        self, sieve: Sieve, parts: list[Any], said: list[Any], times: Seconds | None
    ) -> tuple[Any, Any]:
        if times is not None:
            sieve.skip(times < self._period[0], "before the experiment's start")
            sieve.skip(times >= self._period[1], "after the experiment's end")
        if isinstance(self._part, Exposure):
            return parts[0], sieve.combine(self._exposed, [*said, *parts[1:]])
        name = Happening(metric=self.part, has_amount=self._part.amount is not None).name
        return parts[0], Coded((name,), np.zeros(len(sieve.kept), np.intp))

    def _exposure(self, values: tuple[str, ...]) -> str:
        return Happening(values[0], dict(zip(self.mapping.key[1:], values[1:], strict=True))).name
