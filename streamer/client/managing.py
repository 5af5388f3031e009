"""Defining, emptying and deleting models."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Unpack, cast

from streamer.client.connection import Connection
from streamer.client.keywords import DefineKeywords, RatesKeywords
from streamer.client.questions import Questions
from streamer.client.schemas import check_schemas
from streamer.client.writers import sit_out
from streamer.core.parsing import parse
from streamer.core.segments import Only
from streamer.counting.deleting import Selection
from streamer.counting.forgetting import Forget, Forgotten
from streamer.errors import Conflict, Unavailable
from streamer.queries import registry
from streamer.queries.models import ModelInfo
from streamer.store.opening import allowing_behind

if TYPE_CHECKING:  # it imports SciPy, which a producer never needs
    from streamer.queries.fit_prior import FittedPrior


class ModelManaging(Connection, Questions):
    """Methods that change the catalog, each after the observations that came before it."""

    def define(self, model: str, **definition: Unpack[DefineKeywords]) -> ModelInfo:
        """Create or change a model. What is left out stays as it is."""
        return self.define_all({model: definition})[0]

    def define_all(self, definitions: Mapping[str, Mapping[str, object]]) -> list[ModelInfo]:
        """Apply several definitions: all of them, or none."""
        check_schemas(definitions)
        self._buffer.drain()
        self._writer.define(definitions)
        self._validator.forget()
        return list(map(self._as_changed, definitions))

    def delete(self, model: str) -> None:
        """Delete a model, with everything that has been observed for it."""
        self._delete(Selection([model]))

    def delete_all(
        self,
        names: Iterable[str] = (),
        *,
        match: str | None = None,
        undefined: bool = False,
        dry_run: bool = False,
    ) -> list[str]:
        """Delete several models, all of them or none, and return their names.

        In place of names, `match` is a pattern like "order-*", and `undefined` takes only the
        models that observations made and no definition has named.
        """
        listed = [names] if isinstance(names, str) else list(names)
        given = {"names": listed, "match": match, "undefined": undefined, "dry_run": dry_run}
        return self._delete(parse(given, Selection))

    def _delete(self, selection: Selection) -> list[str]:
        self.flush()
        deleted = self._writer.delete(selection)
        self._validator.forget()
        return deleted

    def forget(
        self, model: str, *keys: str | int | Mapping[str, str | int], only: Only | None = None
    ) -> Forgotten:
        """Remove keys, or `only` a segment's, as if their observations so far had never come."""
        asked = parse({"keys": keys, "only": only}, Forget)
        self.flush()
        return self._writer.forget(model, asked)

    def recount(
        self, model: str, *, wait: bool = False, accept_data_loss: bool = False
    ) -> ModelInfo:
        """Empty a model, and have the workers count what its topic retains with today's mapping.

        If the topic has lost records that the model has read, it takes `accept_data_loss`.
        """
        self.flush()
        counting = self._writer.recount(model, accept_data_loss)
        if wait:
            sit_out(counting)
        return self._as_changed(model)

    def free_units(self, experiment: str) -> ModelInfo:
        """Drop the units of an experiment that has ended, once the workers have counted them.

        Its results stay, and events that come later are left out.
        """
        from streamer.counting.committing import free_units

        self.flush()
        sit_out(self._writer.caught_up(experiment))
        free_units(self.store, experiment)
        return self.model(experiment)

    def fit_prior(
        self, model: str, *, apply: bool = False, **options: Unpack[RatesKeywords]
    ) -> "FittedPrior":
        """The maximum-likelihood prior across keys. With `apply`, it becomes the model's prior."""
        fit = cast("FittedPrior", self.ask("fit-prior", model=model, **options))
        if apply:
            if fit.prior is None:
                raise Conflict(f'{fit.verdict} The prior of "{model}" stays as it was.')
            self.define(model, prior=fit.prior)
        return fit

    def _as_changed(self, model: str) -> ModelInfo:
        """A change that was made must not seem to fail because a shard is catching up."""
        try:
            return self.model(model)
        except Unavailable:
            fields = {"model": model, "freshness": True}
            return cast("ModelInfo", registry.ask(allowing_behind(self.store), "model", fields))
