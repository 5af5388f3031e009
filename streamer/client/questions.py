"""The questions as typed Python methods."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack, cast

from streamer.client import keywords
from streamer.core.observations import DEFAULT_KEY, Observation
from streamer.queries.models import ModelInfo
from streamer.queries.operations import DeadLetters

if TYPE_CHECKING:  # these import SciPy, which a producer never needs
    from streamer.queries.belief import Belief, Busiest
    from streamer.queries.choose import Choice
    from streamer.queries.classify import Classification
    from streamer.queries.compare import Comparison
    from streamer.queries.drift import Drift
    from streamer.queries.history import History
    from streamer.queries.score import Score
    from streamer.queries.table import Table
    from streamer.queries.top import Top


class Questions(ABC):
    """A method for each question that only reads, on top of `ask`."""

    @abstractmethod
    def ask(self, question: str, /, **fields: object) -> Any: ...

    def models(self) -> list[ModelInfo]:
        return cast("list[ModelInfo]", self.ask("models").models)

    def model(self, model: str) -> ModelInfo:
        return cast("ModelInfo", self.ask("model", model=model))

    def belief(
        self, model: str, key: str | int = DEFAULT_KEY, **options: Unpack[keywords.BeliefKeywords]
    ) -> "Belief":
        """The belief about one key. `hdi`, `above`, `next` and the like each add a field."""
        return cast("Belief", self.ask("belief", model=model, key=key, **options))

    def busiest(self, model: str, **options: Unpack[keywords.BusiestKeywords]) -> "Busiest":
        """The beliefs about the `limit` keys with the most observations."""
        return cast("Busiest", self.ask("busiest", model=model, **options))

    def history(
        self, model: str, key: str | int = DEFAULT_KEY, **options: Unpack[keywords.HistoryKeywords]
    ) -> "History":
        """The belief at the end of each step."""
        return cast("History", self.ask("history", model=model, key=key, **options))

    def drift(
        self, model: str, key: str | int | None = None, **options: Unpack[keywords.DriftKeywords]
    ) -> "Drift":
        """Whether a key has changed, or which have."""
        return cast("Drift", self.ask("drift", model=model, key=key, **options))

    def table(self, model: str, **options: Unpack[keywords.TableKeywords]) -> "Table":
        """Joint, marginal and conditional probabilities."""
        return cast("Table", self.ask("table", model=model, **options))

    def classify(
        self,
        model: str,
        given: str | Iterable[str | int] = (),
        **options: Unpack[keywords.ClassifyKeywords],
    ) -> "Classification":
        """Which key produced one outcome, or several. With none, the keys' prior."""
        outcomes = [given] if isinstance(given, str | int) else list(given)
        return cast("Classification", self.ask("classify", model=model, given=outcomes, **options))

    def score(
        self,
        model: str,
        events: Iterable[Observation | Mapping[str, object]] | None = None,
        **options: Unpack[keywords.ScoreKeywords],
    ) -> "Score":
        """Log loss and perplexity: prequential, or on `events`, which are not counted.

        With `items`, it scores the model as a classifier of those.
        """
        held_out = None if events is None else list(events)
        return cast("Score", self.ask("score", model=model, events=held_out, **options))

    def dead_letters(self, **options: Unpack[keywords.DeadLettersKeywords]) -> DeadLetters:
        """The newest records that workers could not count."""
        return cast("DeadLetters", self.ask("dead-letters", **options))

    def compare(
        self,
        model: str,
        keys: Sequence[str | int] = (),
        **options: Unpack[keywords.CompareKeywords],
    ) -> "Comparison":
        """Which key has the best rate; the first is the baseline. With no keys, all of them."""
        return cast("Comparison", self.ask("compare", model=model, keys=keys, **options))

    def choose(
        self, model: str, keys: Sequence[str | int] = (), **options: Unpack[keywords.ChooseKeywords]
    ) -> "Choice":
        """The key to try next, by Thompson sampling. With no keys, from all that were seen."""
        return cast("Choice", self.ask("choose", model=model, keys=keys, **options))

    def top(self, model: str, **options: Unpack[keywords.TopKeywords]) -> "Top":
        """A page of keys, ranked by the lower end of their intervals."""
        return cast("Top", self.ask("top", model=model, **options))
