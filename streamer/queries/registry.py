"""Every question by name. HTTP and the query agent serve whatever is listed here."""

from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, get_type_hints

from streamer.core.parsing import parse
from streamer.errors import BadRequest, quoted, suggestion
from streamer.queries.question import Answer, Question
from streamer.store.protocol import Store

# Imported when first asked, so that a command pays only for its own question.
QUESTIONS = {
    "belief": "streamer.queries.belief:belief",
    "busiest": "streamer.queries.belief:busiest",
    "choose": "streamer.queries.choose:choose",
    "classify": "streamer.queries.classify:classify",
    "compare": "streamer.queries.compare:compare",
    "dead-letters": "streamer.queries.operations:dead_letters",
    "drift": "streamer.queries.drift:drift",
    "fit-prior": "streamer.queries.fit_prior:fit_prior",
    "history": "streamer.queries.history:history",
    "model": "streamer.queries.models:model",
    "models": "streamer.queries.models:models",
    "score": "streamer.queries.score:score",
    "table": "streamer.queries.table:table",
    "top": "streamer.queries.top:top",
}


class Asker(NamedTuple):
    """A question's type, the function that answers it, and the answer's type."""

    question: type[Question]
    function: Callable[[Store, Any], Answer]
    answer: type[Answer]


@cache
def asker(name: str) -> Asker:
    if name not in QUESTIONS:
        raise BadRequest(f"there is no question {quoted(name)}{suggestion(name, QUESTIONS)}")
    module, _, attribute = QUESTIONS[name].partition(":")
    function = getattr(import_module(module), attribute)
    hints = get_type_hints(function)
    return Asker(hints["question"], function, hints["return"])


def ask(store: Store, name: str, fields: Mapping[str, object], strict: bool = True) -> Answer:
    """Answer the question `name`. Unless `strict`, text may stand for numbers and booleans."""
    question, function, _ = asker(name)
    return function(store, parse(fields, question, strict))
