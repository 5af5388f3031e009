"""The time in which a model was counting: a step with no events there means that none happened."""

import copy
import math
import time
from typing import NamedTuple

from streamer.queries.question import AboutCounts
from streamer.queries.view import View


class Watched(NamedTuple):
    finished: range
    """The view's steps, without one that is still in progress."""
    length: float
    """In steps, weighted as the counts are. One in progress counts as far as it has got."""
    starts_with_model: bool
    """Whether the first step is the model's first, in which counting began at an unknown time."""


def narrow_to_watched(view: View, question: AboutCounts) -> Watched | None:
    """Cut the view's steps to those from the model's oldest kept event up to now, if any are."""
    assert view.steps is not None and view.model.step and view.model.keep
    now, step, start = time.time(), view.model.step, view.steps.start
    current = int(now // step)
    stop = min(view.steps.stop, current + 1)

    kept = copy.copy(view)  # a window may start in a quiet spell, so look before it too
    horizon = view.reading.horizon(now)
    kept.steps = range(start if horizon is None else horizon, stop)
    if not (busy := kept.busy_steps()) or start >= stop:
        view.warnings.append(f'"{view.model.name}" was not counting in that span; --at moves it')
        return None
    is_about_now = question.at is not None or question.window is not None or view.half_life
    if not is_about_now and current - busy[-1] > view.model.keep // step:
        stop = busy[-1] + 1
        view.warnings.append(
            f'"{view.model.name}" has had no events since {view.start_of(stop)}, so the span ends '
            "there; --at moves its end"
        )

    view.steps = steps = range(max(start, busy[0]), stop)
    length = float(len(steps))
    if view.half_life:  # the sum of the weights, of what may be billions of steps
        fading = math.log(0.5) * step / view.half_life
        length = math.expm1(fading * len(steps)) / math.expm1(fading)
    is_first = steps.start == busy[0] != horizon
    if steps[-1] < current:
        return Watched(steps, length, is_first)
    return Watched(steps[:-1], length - 1 + max(now - current * step, 1) / step, is_first)
