"""`streamer.read_items`."""

import warnings
from typing import Unpack

from streamer.client.keywords import ItemsKeywords
from streamer.core.labelled import Item


def read_items(data: object, **mapping: Unpack[ItemsKeywords]) -> list[Item]:
    """The labelled items of a file, some records or a data frame, for `Beliefs.score`.

    The keywords are the flags of `streamer score`, and name fields.

    >>> read_items([{"label": "spam", "text": "a free prize"}], key="label", words="text")
    [Item(key='spam', given=['a', 'free', 'prize'], count=1)]
    """
    from streamer.files.labelled import items_in

    read = items_in(data, dict(mapping))
    for warning in read.warnings:
        warnings.warn(warning, stacklevel=2)
    return read.items
