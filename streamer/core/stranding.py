"""Changes of a definition that what is already counted forbids."""

from collections.abc import Collection

from streamer.core.models import Model
from streamer.core.times import format_duration, format_time
from streamer.errors import Conflict, one, quoted


def check_strands_nothing(old: Model, new: Model, seen: Collection[str], has_steps: bool) -> None:
    """Refuse a change that leaves no place for what is counted. `seen` is the outcomes counted."""
    way_out = "delete the model first, or use another name"
    if seen and new.kind != old.kind:
        raise Conflict(
            f'"{old.name}" has {old.kind} counts, so it stays {one(old.kind)} model; {way_out}'
        )
    if seen and new.scale != old.scale:
        raise Conflict(
            f'"{old.name}" has amounts at a resolution of {old.scale.resolution:g} in buckets of '
            f"{old.scale.digits} digits, which cannot change; {way_out}"
        )
    if (seen or has_steps) and old.experiment and new.experiment:
        was, now = dict(old.experiment.counted()), dict(new.experiment.counted())
        for what in (what for what in was if was[what] != now[what]):
            raise Conflict(
                f'"{old.name}" has counted events, so its {what} cannot change. Delete it and '
                "define it again: workers then count all that its topics retain"
            )
    if new.categories is not None and (stranded := sorted(set(seen) - set(new.categories))):
        listed = ", ".join(map(quoted, stranded[:5])) + (", …" if len(stranded) > 5 else "")
        raise Conflict(f'"{old.name}" has counts for {listed}; keep them in its categories')
    if has_steps and old.step and new.step != old.step:
        raise Conflict(
            f'"{old.name}" has history in steps of {format_duration(old.step)}, '
            f"which a change of step would strand; {way_out}"
        )


def check_end(old: Model, new: Model, newest: int, now: float) -> None:
    """Refuse an end under which other events would have counted. `newest` is a step."""
    if not (old.experiment and new.experiment and old.step):
        return
    was, end = old.experiment.period[1], new.experiment.period[1]
    counted_to = min((newest + 1) * old.step, now)
    if end != was and (was < now or end < counted_to):
        later = f"has counted up to {format_time(int(counted_to))}, so give it a later end"
        raise Conflict(
            f'"{old.name}" {"has ended, so its end cannot change" if was < now else later}. '
            "Or delete it and define it again: workers then count all that its topics retain"
        )
