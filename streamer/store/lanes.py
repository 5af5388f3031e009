"""A lane is one reader's way through one partition, and has one stored offset.

All models share the lane of an observation topic's partition. A model that maps an existing topic
has a lane of its own there, so that it can catch up while the others stay where they are.
"""

from streamer.models import Entry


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
