"""Live Bayesian beliefs for every coin and die in an event stream."""

from streamer.client.beliefs import Beliefs, connect
from streamer.client.chooser import Chooser
from streamer.client.labelled import read_items
from streamer.client.policy import Pick
from streamer.core.labelled import Item
from streamer.core.observations import Observation
from streamer.errors import (
    BadObservation,
    BadRequest,
    Conflict,
    NotCounted,
    StreamerError,
    Unavailable,
    UnknownModel,
    UnknownRule,
)

__all__ = [
    "BadObservation",
    "BadRequest",
    "Beliefs",
    "Chooser",
    "Conflict",
    "Item",
    "NotCounted",
    "Observation",
    "Pick",
    "StreamerError",
    "Unavailable",
    "UnknownModel",
    "UnknownRule",
    "connect",
    "read_items",
]
