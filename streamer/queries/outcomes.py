"""A model's outcomes and their prior as one question sees them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from streamer.core.priors import AskedPrior, Prior, Total, parse_asked_prior, pseudo_counts
from streamer.errors import BadRequest, quoted, suggestion
from streamer.inference.posterior import Floats
from streamer.kinds import KINDS
from streamer.queries.question import AboutCounts, Categories
from streamer.store.protocol import LISTED, MOST_AS_ONE, Outcomes, Reader, Reading, Row

UNSEEN = "(unseen)"


class OutcomeView:
    """The part of a View that needs no key's counts. A segment has all of the model's outcomes.

    If the question names several categories, they are one outcome, with the sum of their priors.
    Under a prior of fixed total weight, an open model has one more outcome: all those yet unseen.
    """

    def __init__(self, store: Reader, reading: Reading, question: AboutCounts) -> None:
        self._whole, self.reading = store, reading
        self.entry, self.model = reading.entry, reading.model
        self.kind = KINDS[self.model.kind]
        self.warnings: list[str] = []
        """What the asker should know. Every answer carries them."""
        self._question = question
        self._asked_prior: AskedPrior = self.model.prior
        if question.prior is not None:
            self._asked_prior = parse_asked_prior(
                question.prior, self.model.outcomes, self.model.by_label
            )
        self._unseen: list[str] = []
        if isinstance(self._asked_prior, Total) and self.model.outcomes is None:
            self._unseen = [self._unused(UNSEEN)]
        self._category: Categories | None = getattr(question, "category", None)
        self.several = self._several(self._category)
        """The categories that are one outcome, or none."""

    @cached_property
    def prior(self) -> Prior:
        if not self.several:
            return self._given
        prior = dict(zip(self.outcomes, pseudo_counts(self._given, self.outcomes), strict=True))
        return prior | {self._joined: sum(pseudo_counts(self._given, self.several))}

    @property
    def plain_prior(self) -> float | None:
        """The model's one pseudo-count for all outcomes, unless it or the question has another."""
        prior = self.model.prior
        return None if self._question.prior is not None or isinstance(prior, dict) else prior

    @property
    def outcome_count(self) -> int:
        """How many outcomes the model has, without reading their names."""
        count = len(self.model.outcomes) if self.model.outcomes else self.reading.outcome_count
        return count + len(self._unseen) - len(self.several[1:])

    @cached_property
    def outcomes(self) -> Sequence[str]:
        """Every outcome of the model: as declared, or for an open model sorted."""
        names = list(self.named(dict.fromkeys(self._own, 1))) if self.several else self._own
        return [*names, *self._unseen] if self._unseen else names

    def outcomes_with(self, *rows: Mapping[str, float]) -> Sequence[str]:
        """`outcomes`, and any that a live stream brought between reading them and these rows."""
        if self.model.outcomes is not None:
            return self.outcomes
        newer = set().union(*rows).difference(self.outcomes)
        return sorted([*self.outcomes, *newer]) if newer else self.outcomes

    def prior_of(self, outcomes: Sequence[str]) -> Floats:
        return np.array(pseudo_counts(self.prior, outcomes), dtype=np.float64)

    def named(self, row: Row) -> Row:
        """A row of the model's own outcomes, under the names that `outcomes` has for them."""
        if row.keys().isdisjoint(self.several):
            return row
        several, result = set(self.several), Row()
        for outcome, n in row.items():
            name = self._joined if outcome in several else outcome
            result[name] = result.get(name, 0) + n
        return result

    def name_of(self, category: Categories | None) -> str:
        """The outcome that the question's `category`, or any one name, stands for."""
        if self.several and category == self._category:
            return self._joined
        name = str(category[0] if isinstance(category, tuple) else category)
        return self.model.by_label.get(name, name)

    def yes(self, category: Categories | None) -> str:
        """The outcome that counts as a yes, for a question that needs a yes or no."""
        if category is None:
            if self.kind.yes:
                return self.kind.yes
            raise BadRequest(
                f'"{self.model.name}" is a {self.model.kind} model: '
                "say which category counts as a yes, with --category"
            )
        name = self.name_of(category)
        if name in self._unseen or (self.several and name == self._joined):
            return name
        if name in self.several:
            raise BadRequest(f"{quoted(name)} is a part of the outcome {quoted(self._joined)} here")
        if not self._known([name]):
            raise self._unknown(name)
        return name

    def _fold_unseen(self, rows: Iterable[Row]) -> None:
        """Make one of the outcomes that the model lacks, if the prior has a place for them."""
        for unseen in self._unseen:
            known = set(self._own)
            for row in rows:
                if strange := row.keys() - known:
                    row[unseen] = sum(map(row.pop, strange))

    @cached_property
    def _given(self) -> Prior:
        """The prior of the model's own outcomes."""
        if isinstance(self._asked_prior, Total):
            return self._asked_prior.each(self.outcome_count + len(self.several[1:]))
        if not isinstance(self._asked_prior, str):
            return self._asked_prior
        from streamer.queries.fit_prior import prior_for  # which reads through a View of its own

        prior, warnings = prior_for(self._whole, self._question)
        self.warnings += warnings
        return prior

    @cached_property
    def _own(self) -> Sequence[str]:
        if self.model.outcomes is not None:
            return self.model.outcomes
        listed = self.reading.outcomes
        return sorted(self._whole.outcomes(self.entry) if listed is None else listed)

    @property
    def _is_wide(self) -> bool:
        """Whether the names of the outcomes would have to be read apart."""
        return self.model.outcomes is None and self.reading.outcome_count > LISTED

    def _known(self, names: Sequence[str]) -> set[str]:
        if self._is_wide:
            return set(self._whole.outcomes(self.entry, names))
        return set(names).intersection(self._own)

    def _unknown(self, name: str) -> BadRequest:
        near = suggestion(name, [*self.model.by_label, *self._own[:5_000]])
        return BadRequest(f'"{self.model.name}" has no outcome {quoted(name)}{near}')

    def _several(self, category: Categories | None) -> Outcomes:
        given = list(map(str, category if isinstance(category, tuple) else [category]))
        if len(given) == 1 and ("," not in given[0] or given[0] in self.model.by_label):
            return ()
        whole = self._known(given)
        parts = (part for name in given for part in ([name] if name in whole else name.split(",")))
        names = tuple(dict.fromkeys(self.model.by_label.get(part, part) for part in parts))
        if len(names) > MOST_AS_ONE:
            raise BadRequest.of_option("category", f"takes at most {MOST_AS_ONE} categories")
        known = self._known(names)
        for name in names:
            if name not in known:
                raise self._unknown(name)
        if len(names) > 1 and self.kind.outcomes:
            raise BadRequest(f'"{self.model.name}" is a coin: name one of its two outcomes')
        return names if len(names) > 1 or names[0] != given[0] else ()

    @cached_property
    def _joined(self) -> str:
        return self._unused(",".join(self.several)) if self.several[1:] else self.several[0]

    def _unused(self, name: str) -> str:
        while self._known([name]):
            name = f"({name})"
        return name
