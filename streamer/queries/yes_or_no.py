"""A view for questions about one outcome against the rest, which need not read the rest."""

from functools import cached_property

from streamer.queries.question import AboutCounts, Categories
from streamer.queries.view import View
from streamer.store.protocol import Reader


class YesOrNo(View):
    """A category model's rows come as a coin's, where `category` is the success."""

    def __init__(
        self,
        store: Reader,
        question: AboutCounts,
        category: Categories | None,
        needs_steps: bool = False,
    ) -> None:
        super().__init__(store, question, needs_steps=needs_steps)
        self._asked = category
        self.is_merged = self.kind.keeps_rows
        """Whether the rows' success and failure stand for `category` and all other outcomes."""
        if self.is_merged:
            # `category` refuses a wrong name later, so that a question's own errors come first.
            self._only = self.several or (self.name_of(category),)

    @cached_property
    def category(self) -> str:
        return self.yes(self._asked)

    @property
    def priors(self) -> tuple[float, float]:
        """The pseudo-counts of `category`, and of all other outcomes together."""
        yes = self.category
        if self._is_wide and isinstance(each := self._given, float):
            return each * (len(self.several) or 1), each * (self.outcome_count - 1)
        priors, place = self.prior_of(self.outcomes), self.outcomes.index(yes)
        return float(priors[place]), float(priors[:place].sum() + priors[place + 1 :].sum())


def view_of_steps(store: Reader, question: AboutCounts, category: Categories | None) -> View:
    """The view for a question about history, which may follow one `category`."""
    if category is None:
        return View(store, question, needs_steps=True)
    return YesOrNo(store, question, category, needs_steps=True)
