"""What notifiers keep in the store: their notices, and how far each destination has got.

Each write is refused if another notifier has written since this one read.
"""

import secrets
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple, TypeAlias

import msgspec

from streamer.core.json_text import as_json
from streamer.errors import printable
from streamer.store.protocol import Store

MAX_NOTICES = 1_000
_GIST_KEYS = 3
_GIST_KEY = 40
"""Characters."""

NoticeStatus: TypeAlias = Literal["firing", "resolved", "cannot_tell", "can_tell"]


class Notice(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One message: keys of a rule began or ceased to fire, or alerts cannot tell, or can again."""

    id: str
    """The same each time that it is sent."""
    time: str
    status: NoticeStatus
    rule: str | None = None
    model: str | None = None
    count: int | None = None
    """How many keys, or else `rules`, it is about."""
    keys: list[str] = []
    """As many of them as fit."""
    details: list[str] = []
    """Why each of the first keys fires, or why alerts cannot tell."""
    firing: int | None = None
    """How many of the rule's keys fire after it."""
    rules: list[str] = []
    """The first of the rules that cannot tell, or can again. None are named if it is all."""
    missed: int = 0
    """How many notices before it were dropped while this destination was down."""

    @property
    def headline(self) -> str:
        if not self.rule:
            more = f" and {n:,} more" if (n := (self.count or 0) - len(self.rules)) else ""
            which = f" for {', '.join(self.rules)}{more}" if self.rules else ""
            if self.status == "can_tell":
                return f"Can tell again{which}"
            return f"Cannot tell{which}: silence is no all-clear"
        keys = f"{self.count:,} {'key' if self.count == 1 else 'keys'} of {self.model}"
        line = f"{self.status.capitalize()}: {self.rule}, for {keys}"
        if self.status == "resolved":
            return f"{line} ({self.firing:,} still firing)" if self.firing else line
        return line if self.firing == self.count else f"{line} ({self.firing:,} in all)"

    @property
    def gist(self) -> str:
        """The first keys, or else why alerts cannot tell, as one line that is safe to print."""
        if not self.keys:
            return printable(self.details[0]) if self.details else ""
        first = map(printable, self.keys[:_GIST_KEYS])
        short = [key if len(key) <= _GIST_KEY else f"{key[: _GIST_KEY - 1]}…" for key in first]
        return ", ".join(short + ["…"] * (len(self.keys) > _GIST_KEYS))


class Head(msgspec.Struct, frozen=True):
    """`stamp` is random, and changes with each write of the state."""

    newest: int = 0
    stamp: str = ""

    @property
    def oldest(self) -> int:
        return max(self.newest - MAX_NOTICES, 0) + 1


class Cursor(msgspec.Struct, frozen=True):
    """A destination has the notices up to `delivered`. Nobody sends to it before `busy_until`."""

    delivered: int
    busy_until: float = 0.0
    failures: int = 0
    problem: str = ""


class Journal(NamedTuple):
    store: Store

    def head(self) -> Head:
        return _head(*self.store.journal(["head"]))

    def state(self) -> tuple[Head, str | None]:
        """What notifiers remember between two looks, which the journal keeps as text."""
        head, state = self.store.journal(["head", "state"])
        return _head(head), state

    def append(self, head: Head, state: str, notices: Sequence[Notice]) -> Head | None:
        """Store both or, if `head` is outdated, neither."""
        after = Head(head.newest + len(notices), secrets.token_hex(8))
        texts: dict[str, str | None] = {"head": as_json(after), "state": state}
        texts |= {f"notice:{n}": as_json(each) for n, each in enumerate(notices, head.newest + 1)}
        texts |= {f"notice:{n}": None for n in range(head.oldest, after.oldest)}
        before = as_json(head) if head.stamp else None
        return after if self.store.amend_journal("head", before, texts) else None

    def notices(self, numbers: Collection[int]) -> list[Notice]:
        """Those that are still kept."""
        texts = self.store.journal([f"notice:{n}" for n in numbers])
        return [msgspec.json.decode(text, type=Notice) for text in texts if text]

    def cursor(self, destination: str) -> tuple[Head, Cursor | None]:
        head, text = self.store.journal(["head", f"cursor:{destination}"])
        return _head(head), msgspec.json.decode(text, type=Cursor) if text else None

    def move(self, destination: str, before: Cursor | None, after: Cursor) -> bool:
        name, read = f"cursor:{destination}", as_json(before) if before else None
        return self.store.amend_journal(name, read, {name: as_json(after)})


def _head(text: str | None) -> Head:
    return msgspec.json.decode(text, type=Head) if text else Head()
