"""Options that only an amount model can answer."""

from streamer.errors import BadRequest, one
from streamer.queries.question import AboutCounts
from streamer.queries.view import View


def refuse_amount_options(view: View, question: AboutCounts) -> None:
    for option in ("quantile", "buckets"):
        if getattr(question, option, None):
            model = f'"{view.model.name}" is {one(view.model.kind)} model'
            raise BadRequest.of_option(option, f"is about amounts, and {model}")
