"""Protobuf messages, of which only the wanted members are read, a column at a time."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, compress, islice, repeat
from operator import attrgetter
from typing import Any, TypeAlias

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from streamer.errors import BadObservation
from streamer.formats.blocks import Block, Fault, attempt, without
from streamer.formats.fields import touched
from streamer.formats.paths import ABSENT, find, folded
from streamer.formats.picking import column_of
from streamer.formats.protobuf_values import WELL_KNOWN
from streamer.formats.schemas import shortest
from streamer.formats.values import to_value

Fields: TypeAlias = Sequence[str] | None
"""Those that are wanted of a value. None stands for all of it."""

_SCALARS: dict[int, Callable[[Any], Any]] = {
    FieldDescriptor.TYPE_FLOAT: shortest,
    FieldDescriptor.TYPE_BYTES: to_value,
}


class MessageSchema:
    """One type of message."""

    def __init__(self, descriptor: Any) -> None:
        self._descriptor = descriptor
        self._parse: Callable[[bytes], Any] = GetMessageClass(descriptor).FromString

    def blocks(self, payloads: list[bytes], fields: Sequence[str]) -> list[Block]:
        parsed, failed = attempt(self._parse, payloads, (DecodeError,))
        level = _Level(self._descriptor, without(parsed, failed))
        found = {field: level.column(field) for field in fields}
        nothing = [None] * len(level.messages)
        block = Block(
            columns={field: column_of(field, values or nothing) for field, values in found.items()},
            places=without(range(len(payloads)), failed),
            faults=[Fault(row, self._misfit()) for row in failed],
            absent=frozenset(field for field, values in found.items() if values is None),
        )
        return [block]

    def whole(self, payload: bytes) -> Any:
        try:
            return _messages(self._descriptor, [self._parse(payload)], None)[0]
        except DecodeError:
            raise self._misfit() from None

    def _misfit(self) -> BadObservation:
        return BadObservation(f"it is no Protobuf {self._descriptor.full_name}", "unreadable")


class _Level:
    """Messages of one type, and what has been read of the messages in them."""

    def __init__(self, descriptor: Any, messages: Sequence[Any]) -> None:
        self._descriptor, self.messages = descriptor, messages
        self._below: dict[str, tuple[_Level, list[bool]]] = {}

    def column(self, field: str) -> list[Any] | None:
        """As `find` gives it for the same records as dicts, but with no dict made on the way."""
        members = _members(self._descriptor)
        first, is_deeper, _ = str(field).partition(".")
        reach = {n: w for n, w in touched([field], list(members)).items() if _is_same(n, first)}
        if len(reach) == 1 and self._descriptor.full_name not in WELL_KNOWN:
            [(name, within)] = reach.items()
            member = members[name]
            if not is_deeper:
                return _values(member, self.messages, within)
            if within and _is_plain_message(member):
                if name not in self._below:
                    inner, is_set = _those_set(member, self.messages)
                    self._below[name] = _Level(member.message_type, inner), is_set
                level, is_set = self._below[name]
                found = level.column(within[0])
                return _spread(found, is_set, ABSENT) if found else None
        return find(_messages(self._descriptor, self.messages, [field]), str(field))


def _messages(descriptor: Any, messages: Sequence[Any], fields: Fields) -> list[Any]:
    if not messages:  # which is where a recursive type ends
        return []
    if convert := WELL_KNOWN.get(descriptor.full_name):
        return convert(messages)
    members = _members(descriptor)
    everything = dict.fromkeys(descriptor.fields_by_name)
    reach = everything if fields is None else touched(fields, list(members))
    columns = [_values(members[name], messages, within) for name, within in reach.items()]
    rows = zip(*columns, strict=True) if columns else repeat((), len(messages))
    return list(map(dict, map(zip, repeat(reach), rows)))


def _values(member: Any, messages: Sequence[Any], fields: Fields) -> list[Any]:
    """Each message's value of one member. Where it can be unset and is, that is None."""
    if not member.is_repeated:
        held, is_set = _those_set(member, messages)
        return _spread(_converted(member, held, fields), is_set, None)
    held = list(map(attrgetter(member.name), messages))
    if member.message_type and member.message_type.GetOptions().map_entry:
        values = [each[key] for each in held for key in each]
        flat = iter(_converted(member.message_type.fields_by_name["value"], values, None))
        return [dict(zip(map(_as_name, each), flat, strict=False)) for each in held]
    flat = iter(_converted(member, list(chain.from_iterable(held)), fields))
    return list(map(list, map(islice, repeat(flat), map(len, held))))


def _converted(member: Any, values: list[Any], fields: Fields) -> list[Any]:
    if member.message_type:
        return _messages(member.message_type, values, fields)
    if member.enum_type:  # a number that this version has no name for stays a number
        names = {value.number: value.name for value in reversed(member.enum_type.values)}
        return list(map(names.get, values, values))
    return list(map(_SCALARS[member.type], values)) if member.type in _SCALARS else values


def _those_set(member: Any, messages: Sequence[Any]) -> tuple[list[Any], list[bool]]:
    """The member's values, and which messages have one. No mask means that all do."""
    is_set = []
    if messages and member.has_presence and not member.has_default_value:
        is_set = list(map(type(messages[0]).HasField, messages, repeat(member.name)))
    if all(is_set):
        return list(map(attrgetter(member.name), messages)), []
    return list(map(attrgetter(member.name), compress(messages, is_set))), is_set


def _spread(values: list[Any], is_set: list[bool], otherwise: object) -> list[Any]:
    rest = iter(values)
    return [next(rest) if has else otherwise for has in is_set] if is_set else values


@lru_cache(maxsize=1_000)
def _members(descriptor: Any) -> dict[str, Any]:
    """By its name in the .proto file, and by its name in Protobuf's JSON."""
    own = dict(descriptor.fields_by_name)
    taken = set(map(folded, own))
    return {m.json_name: m for m in own.values() if folded(m.json_name) not in taken} | own


def _is_plain_message(member: Any) -> bool:
    kind = member.message_type
    return bool(kind) and not member.is_repeated and kind.full_name not in WELL_KNOWN


def _is_same(name: str, wanted: str) -> bool:
    return folded(name) == folded(wanted)


def _as_name(key: str | int | bool) -> str:
    return str(key).lower() if isinstance(key, bool) else str(key)
