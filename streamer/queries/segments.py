"""A question's `only` and `group_by`: the store that answers it, and what to warn the asker of."""

from collections.abc import Sequence

from streamer.core.models import Model
from streamer.core.observations import DEFAULT_KEY
from streamer.core.segments import Segment, parse_segment
from streamer.errors import BadRequest
from streamer.queries.question import AboutCounts
from streamer.store.protocol import Reader, Reading
from streamer.store.segmented import SegmentedStore

COUNTED_TWICE = (
    "this model has ids, which count once for each key; an id that came under several of the "
    "keys that are added up here counts several times"
)
_MOST_MISNAMED = 3


def segment_of(model: Model, question: AboutCounts) -> Segment | None:
    """A question about one key that names none is about all the keys that `only` leaves."""
    has_no_key = getattr(question, "key", None) == DEFAULT_KEY
    is_sum = has_no_key and question.only and question.group_by is None
    return parse_segment(model, question.only, () if is_sum else question.group_by)


def segmented(
    store: Reader, reading: Reading, segment: Segment, keys: Sequence[str]
) -> tuple[SegmentedStore, list[str]]:
    """The store and the warnings for a question that names these keys, or none.

    An empty segment is an error, unless keys are named: like any unseen key, they have the prior.
    """
    within = SegmentedStore(store, reading.entry, segment)
    groups = within.groups
    warnings = groups.unmatched() + groups.left_out()
    if warnings and reading.keys and not groups.of_key and not keys:
        raise BadRequest("; ".join(warnings))
    warnings += list(groups.misnamed(keys))[:_MOST_MISNAMED]
    if reading.has_ids:
        asked = {*keys, *",".join(keys).split(",")} if keys else groups.members  # `compare a,b`
        sizes = (len(groups.members.get(key, ())) for key in asked)
        warnings += [COUNTED_TWICE] if max(sizes, default=0) > 1 else []
    return within, warnings


def named_keys(question: AboutCounts) -> list[str]:
    key = getattr(question, "key", None)
    if key is not None and key != DEFAULT_KEY:
        return [str(key)]
    return list(map(str, getattr(question, "keys", ()) or getattr(question, "among", ())))
