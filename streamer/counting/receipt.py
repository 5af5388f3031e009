"""What a writer learns only as it writes, for whoever asked for the write."""

import msgspec

from streamer.counting.tally import Tally


class Receipt(msgspec.Struct):
    """A write's `committing` may return one, which the writer fills in."""

    repeats: int = 0
    """Observations whose id had been seen."""
    is_partial: bool = False
    """Ids were not looked up in the store, so only repeats within a write are known."""


def fill_in(receipt: object, tally: Tally, is_partial: bool) -> None:
    if isinstance(receipt, Receipt):
        receipt.repeats += tally.repeats()
        receipt.is_partial = is_partial
