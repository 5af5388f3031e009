"""Live Bayesian beliefs for every coin and die in an event stream."""

from streamer.client import Beliefs, connect
from streamer.errors import (
    BadObservation,
    BadRequest,
    Conflict,
    NotCounted,
    StreamerError,
    Unavailable,
    UnknownModel,
)
from streamer.observations import Observation

__all__ = [
    "BadObservation",
    "BadRequest",
    "Beliefs",
    "Conflict",
    "NotCounted",
    "Observation",
    "StreamerError",
    "Unavailable",
    "UnknownModel",
    "connect",
]
