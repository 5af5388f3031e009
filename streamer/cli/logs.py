"""Logging for the long-running commands: quiet, and one line an event."""

import logging
import time

from streamer.core.json_text import as_json
from streamer.core.times import format_time

# They log every failed attempt, with a traceback. We report each outage once, with its address.
_NOISY = ("aiokafka", "kafka")


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": format_time(round(record.created, 3)),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return as_json(line)


def start_logging(as_json: bool, verbose: bool = False) -> None:
    """To standard error. With `verbose`, the libraries' own messages too."""
    plain = logging.Formatter("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
    plain.converter = time.gmtime
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter() if as_json else plain)
    level = logging.INFO if verbose else logging.WARNING
    logging.basicConfig(handlers=[handler], level=level, force=True)
    logging.captureWarnings(True)
    logging.getLogger("streamer").setLevel(logging.INFO)
    for name in _NOISY:
        logging.getLogger(name).setLevel(logging.INFO if verbose else logging.CRITICAL)
