"""An answer as people read it, with a coin's labels in place of success and failure."""

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from msgspec.structs import asdict, replace

from streamer.core.models import Model
from streamer.kinds.coin import COIN_OUTCOMES
from streamer.queries.question import Answer

A = TypeVar("A")

# Only these fields are about outcomes. Elsewhere, "success" may be a user's key.
_ABOUT_OUTCOMES = {
    *("outcome", "category", "outcomes", "given", "counts", "prior", "posterior", "predictive"),
    *("map", "mle", "interval", "dispersion", "hdi", "draws"),
    *("joint", "outcome_given_key", "key_given_outcome"),
}


def with_labels(answer: Answer, model: Model) -> Answer:
    """An answer that has the field `labels`, with the model's in it."""
    is_wanted = model.labels and hasattr(answer, "labels")
    return replace(answer, labels=model.labels) if is_wanted else answer


def labelled(answer: A) -> A:
    """Only for showing: programs get the answer itself."""
    if not (isinstance(answer, Answer) and (labels := getattr(answer, "labels", None))):
        return answer
    return cast("A", _renamed(answer, dict(zip(COIN_OUTCOMES, labels, strict=True))))


def _renamed(value: Any, names: Mapping[str, str], field: str = "") -> Any:
    if isinstance(value, Answer):
        return replace(value, **{f: _renamed(v, names, f) for f, v in asdict(value).items()})
    if isinstance(value, list):
        return [_renamed(item, names, field) for item in value]
    if field in _ABOUT_OUTCOMES and isinstance(value, dict):
        return {names.get(outcome, outcome): each for outcome, each in value.items()}
    return names.get(value, value) if field in _ABOUT_OUTCOMES and isinstance(value, str) else value
