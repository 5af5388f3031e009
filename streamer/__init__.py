"""Live Bayesian beliefs for every coin and die in an event stream."""

from streamer.client.beliefs import Beliefs, connect
from streamer.core.observations import Observation
from streamer.errors import (
    BadObservation,
    BadRequest,
    Conflict,
    NotCounted,
    StreamerError,
    Unavailable,
    UnknownModel,
)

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
