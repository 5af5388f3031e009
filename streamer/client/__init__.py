"""The Python API, and the writers behind it."""

from streamer.client.beliefs import Beliefs, connect

__all__ = ["Beliefs", "connect"]
