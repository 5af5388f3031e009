"""A lane is one reader's way through one partition, and has one stored offset.

All models share the lane of an observation topic's partition. A model that maps an existing topic
has a lane of its own there, so that it can catch up while the others stay where they are.
"""

from collections.abc import Mapping

from streamer.core.models import Entry


def mapped(partition: str, entry: Entry) -> str:
    return f"{partition}/{entry.name}:{entry.generation}"


def is_mapped(lane: str) -> bool:
    return "/" in lane


def reader_of(lane: str) -> str:
    """What `mapped` added to the partition, if anything.

    >>> reader_of("clicks:9f2c:0/ctr:0"), reader_of("streamer.coins:9f2c:0")
    ('/ctr:0', '')
    """
    return "".join(lane.partition("/")[1:])


def topic_of(lane: str) -> tuple[str, str]:
    """The name and the id of the topic of a lane, or of a partition.

    >>> topic_of("clicks:9f2c:0/ctr:0")
    ('clicks', '9f2c')
    """
    topic, topic_id, _ = lane.split(":", 2)
    return topic, topic_id


def is_id(topic_id: str) -> bool:
    """A broker from before topic ids gives none, and one that is half upgraded gives zeros."""
    return bool(topic_id.strip("0"))


def may_be_same(one: str, other: str) -> bool:
    """Whether these ids may be of one topic. Only two real ones that differ prove otherwise."""
    return one == other or not (is_id(one) and is_id(other))


def with_id(lane: str, topic_id: str) -> str:
    """
    >>> with_id("clicks::0/ctr:0", "9f2c")
    'clicks:9f2c:0/ctr:0'
    """
    topic, _, rest = lane.split(":", 2)
    return f"{topic}:{topic_id}:{rest}"


def offset_of(lane: str, offsets: Mapping[str, int]) -> int:
    """How far a lane has got, also if its topic has gained an id or seems to have lost it.

    >>> offset_of("t::0", {"t:9f2c:0": 5}), offset_of("t:9f2c:0", {"t:77aa:0": 5})
    (5, 0)
    """
    if lane in offsets:
        return offsets[lane]
    _, topic_id = topic_of(lane)
    twins = (other for other in offsets if with_id(other, topic_id) == lane)
    return max((offsets[t] for t in twins if may_be_same(topic_of(t)[1], topic_id)), default=0)
