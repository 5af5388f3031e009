"""How traffic was shared among the arms of a test, against the plan."""

import numpy as np

from streamer.errors import BadRequest, quoted
from streamer.inference.posterior import Floats
from streamer.inference.sample_ratio import check_split
from streamer.queries.question import Answer


class Split(Answer, frozen=True, kw_only=True):
    """The trials against the plan. A `mismatch` points to a fault in assignment or logging."""

    planned: list[float]
    chi_square: float
    p_value: float
    mismatch: bool


def split_of(plan: str | list[float], trials: Floats) -> Split:
    try:
        parts = np.array(plan.split(",") if isinstance(plan, str) else plan, dtype=np.float64)
    except ValueError:
        parts = np.empty(0)
    if len(parts) != len(trials) or not ((parts >= 1e-9) & (parts <= 1e15)).all():
        raise BadRequest(
            f"the split {quoted(plan)} must have a positive number for each of the "
            f"{len(trials)} keys, with commas between, like 50,50"
        )
    planned = parts / parts.sum()
    chi_square, p_value, mismatch = check_split(trials, planned)
    return Split(
        planned=planned.tolist(), chi_square=chi_square, p_value=p_value, mismatch=mismatch
    )


def mismatch_warning(split: Split, trials: Floats) -> str:
    return (
        f"traffic is split {shares(trials)}, not {shares(np.array(split.planned))} as planned "
        f"(χ² = {split.chi_square:.4g}, p = {split.p_value:.2g}); "
        "check assignment and logging before trusting the result"
    )


def shares(trials: Floats, most: int = 8) -> str:
    """
    >>> shares(np.array([5200, 4800])), shares(np.ones(4), most=2)
    ('52.0% / 48.0%', '25.0% / 25.0% / …')
    """
    shown = [f"{share:.1%}" for share in trials[:most] / trials.sum()]
    return " / ".join(shown + ["…"] * (len(trials) > most))
