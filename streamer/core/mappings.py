"""How the fields of a user's own record become an observation, in the words that the user gave."""

import re
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import msgspec

from streamer.core.dates import UnclearTime, typed_moment
from streamer.core.observations import KindName
from streamer.core.parsing import number
from streamer.core.times import to_seconds
from streamer.errors import BadRequest, quoted, suggestion

REPEATED = ("key", "where", "missing")
"""The fields of a mapping that take several values."""

_QUOTED = r""""[^"]*"|'[^']*'"""
_COMPARISON = re.compile(rf"""({_QUOTED}|[^"'<>=][^<>=]*?)\s*(==|!=|<=|>=|<|>)(.*)""", re.S)
_MEMBERSHIP = re.compile(rf"""({_QUOTED}|[^"'<>=][^<>=]*?)\s+(in)\s(.*)""", re.S | re.I)
_LIST_ITEM = re.compile(rf"(?:^|,)\s*({_QUOTED}|[^,]*)\s*(?=,|$)")
_TOPIC_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")
_MAX_LENGTH = 4096


class FieldMapping(
    msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True
):
    """Which fields of a record hold what. A field is a column's name or a dotted path.

    The outcome is one of: `success` (a yes/no field, or a condition); `successes` with `trials`;
    `category`. The last four say how values are spelled, and are needed only where that is unclear.
    """

    key: tuple[str, ...] = ()
    success: str | None = None
    successes: str | None = None
    trials: str | None = None
    category: str | None = None
    count: str | None = None
    id: str | None = None
    time: str | None = None
    where: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    timezone: str | None = None
    date_order: str | None = None
    time_format: str | None = None
    decimal: str | None = None

    @property
    def kind(self) -> KindName:
        return "coin" if self.category is None else "category"

    @property
    def time_pattern(self) -> str | None:
        """The time format, if it is one for strptime."""
        return self.time_format if "%" in (self.time_format or "") else None

    def check(self) -> None:
        """Raise BadRequest unless the mapping makes sense."""
        if (self.successes is None) != (self.trials is None):
            raise BadRequest("successes and trials go together: name a field for each")
        if [self.success, self.successes, self.category].count(None) != 2:
            raise BadRequest(
                "say what the outcome is, with exactly one of: success; successes and trials; "
                "category"
            )
        fields = (self.successes, self.trials, self.category, self.count, self.id, self.time)
        if any(field is not None and not field.strip() for field in (*self.key, *fields)):
            raise BadRequest("a field's name cannot be empty")
        parse_zone(self.timezone)
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise BadRequest(f"the date order is dmy, mdy or ymd, not {quoted(self.date_order)}")
        if self.time_format not in (None, "unix", "excel") and not self.time_pattern:
            raise BadRequest(
                'the time format is unix, excel, or a strptime pattern like "%d/%m/%Y %H:%M", '
                f"not {quoted(self.time_format)}"
            )
        if self.decimal not in (None, ".", ","):
            raise BadRequest(f'the decimal mark is "." or ",", not {quoted(self.decimal)}')
        for spelled in (self.success, *self.where):
            if spelled is not None:
                condition = parse_condition(spelled)
                if condition.operator in ("<", "<=", ">", ">="):
                    bound_of(condition, self)


class Source(
    FieldMapping, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True
):
    """An existing Kafka topic that a model learns from, and the mapping of its records."""

    topic: str

    def check(self) -> None:
        if not _TOPIC_NAME.fullmatch(self.topic) or self.topic in (".", ".."):
            raise BadRequest(
                f"{quoted(self.topic)} cannot name a topic: "
                "Kafka allows up to 249 letters, digits, '.', '_' and '-'"
            )
        super().check()


def listed(fields: dict[str, object]) -> dict[str, object]:
    """A mapping's fields as people give them, with a list wherever one text stands for it."""
    return {
        name: [value] if name in REPEATED and isinstance(value, str) else value
        for name, value in fields.items()
    }


class Condition(msgspec.Struct, frozen=True):
    """`FIELD OP VALUE`, or a bare yes/no field, which has no operator."""

    field: str
    operator: str | None = None
    values: tuple[str, ...] = ()


def parse_condition(condition: str) -> Condition:
    """The parts of a condition. Quotes protect a field or a value that looks like an operator.

    >>> parse_condition("arr delay>=15")
    Condition(field='arr delay', operator='>=', values=('15',))
    >>> parse_condition("city in Paris, 'Washington, DC'").values
    ('Paris', 'Washington, DC')
    """
    text = condition.strip()
    if len(text) > _MAX_LENGTH:
        raise BadRequest(f"a condition has at most {_MAX_LENGTH:,} characters")
    match = _COMPARISON.fullmatch(text)
    listed = _MEMBERSHIP.fullmatch(text)
    if listed and (not match or listed[3].lstrip().startswith(("'", '"'))):
        match = listed
    if not match:
        return Condition(_unquoted(text, condition))
    field, operator, value = match[1], match[2].lower(), match[3].strip()
    if operator == "in" and field.lower().endswith(" not"):
        raise BadRequest(f'{quoted(condition)}: there is no "not in"; give one != for each value')
    if operator == "in" and value[:1] + value[-1:] in ("()", "[]"):
        value = value[1:-1]
    values = _LIST_ITEM.findall(value) if operator == "in" else [value]
    return Condition(
        _unquoted(field, condition), operator, tuple(_unquoted(v, condition) for v in values)
    )


def bound_of(condition: Condition, mapping: FieldMapping) -> float | datetime | str:
    """What an ordering compares with: a number, else a word if a letter is first, else a time."""
    wanted = condition.values[0]
    if (bound := number(wanted)) is not None:
        return bound
    if wanted[:1].isalpha():  # never a digit: as text, 9 would be greater than 1,000 or 50%
        return wanted
    zone = parse_zone(mapping.timezone)
    advice = "write a number like 1234.5, a time like 2013-06-24T08:00, or a word"
    try:
        if moment := typed_moment(wanted, mapping.date_order, mapping.time_pattern):
            moment = moment.replace(tzinfo=moment.tzinfo or zone)
            to_seconds(moment)
            return moment
    except UnclearTime as error:
        advice = f"it {error}"
    except (ValueError, OverflowError):
        pass
    raise BadRequest(f"cannot compare {quoted(condition.field)} with {quoted(wanted)}: {advice}")


def _unquoted(part: str, condition: str) -> str:
    part = part.strip()
    if re.fullmatch(_QUOTED, part):
        return part[1:-1]
    if not part or re.search(r"""[<>=]|^["']""", part):
        raise BadRequest(
            f"{quoted(condition)} is not a condition: write one FIELD OP VALUE, with OP one of "
            "== != < <= > >= in, and put quotes around a field or value that holds <, > or ="
        )
    return part


def parse_zone(name: str | None) -> tzinfo:
    """The time zone of that IANA name; UTC for none."""
    if name is None or name.upper() == "UTC":
        return UTC
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        near = suggestion(name, available_timezones()) or "; name one like Europe/Paris"
        raise BadRequest(f"no time zone {quoted(name)}{near}") from None
