"""How the fields of a user's own record become an observation, in the words that the user gave."""

import re
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import msgspec

from streamer.core.conditions import ORDERS, Condition
from streamer.core.dates import UnclearTime, typed_moment
from streamer.core.expressions import Meanings, conditions_in, read
from streamer.core.observations import KindName
from streamer.core.parsing import number
from streamer.core.rewrites import MAX_REWRITES, parse_rewrite, traced
from streamer.core.scopes import CONSTANT, ENVELOPE, arrays_of, scoped
from streamer.core.times import to_seconds
from streamer.errors import BadRequest, quoted, suggestion

REPEATED = ("key", "where", "rewrite", "missing")
"""The fields of a mapping that take several values."""

_ENVELOPE_FIELD = re.compile(rf"{ENVELOPE}(key(\..+)?|headers\..+|timestamp)", re.S)
_TOPIC_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")


class FieldMapping(
    msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True
):
    """Which fields of a record hold what. A field is a column's name or a dotted path.

    The outcome is one of: `success` (a yes/no field, or a condition); `successes` with `trials`;
    `category`; `amount`. `each` names an array whose items are the rows, and a `rewrite` is
    `FIELD: PATTERN -> REPLACEMENT`. The last four say how values are spelled, and are needed only
    where that is unclear.
    """

    key: tuple[str, ...] = ()
    success: str | None = None
    successes: str | None = None
    trials: str | None = None
    category: str | None = None
    amount: str | None = None
    count: str | None = None
    id: str | None = None
    time: str | None = None
    where: tuple[str, ...] = ()
    each: str | None = None
    rewrite: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    timezone: str | None = None
    date_order: str | None = None
    time_format: str | None = None
    decimal: str | None = None

    @property
    def kind(self) -> KindName:
        if self.amount is not None:
            return "amount"
        return "coin" if self.category is None else "category"

    @property
    def value_fields(self) -> list[str]:
        """Those that are neither keys nor tested by a condition."""
        said = self.category, self.successes, self.trials, self.amount, self.count
        return [field for field in (*said, self.time, self.id) if field is not None]

    @property
    def time_pattern(self) -> str | None:
        """The time format, if it is one for strptime."""
        return self.time_format if "%" in (self.time_format or "") else None

    @property
    def fields(self) -> list[str]:
        """Those that it reads, as they are written. For a rewritten one, the one it comes from."""
        rules = list(map(parse_rewrite, self.rewrite))
        return list(dict.fromkeys(traced(name, rules)[0] for name in self._names()))

    @property
    def format(self) -> int:
        """The first format of the store whose readers parse it in the same way.

        How a record's values are read is no part of that: `t` for yes, or JSON held in a text.
        """
        if self.each is not None or self.rewrite or self.time_format == "days":
            return 2
        if any(field.startswith(CONSTANT) for field in self.fields):
            return 2
        return max((self.reading(text).format for text in self._conditions()), default=1)

    def reading(self, condition: str) -> Meanings:
        """What a text of its `where` or `success` means."""
        reading = read(condition)
        if not (whole := reading.whole):
            return reading
        if any(parse_rewrite(rule).name == whole.field for rule in self.rewrite):
            return Meanings(whole, reading.format)
        if self.each is not None or whole.field.startswith((CONSTANT, ENVELOPE)):
            return reading._replace(whole=None)
        return reading

    def check(self) -> None:
        """Raise BadRequest unless the mapping makes sense."""
        self.check_stored()
        for text in self._conditions():
            if slip := read(text).slip:
                raise BadRequest(slip)

    def check_stored(self) -> None:
        """As `check`, but what format 1 may have stored passes: a bad pattern is a field's name."""
        if (self.successes is None) != (self.trials is None):
            raise BadRequest("successes and trials go together: name a field for each")
        if [self.success, self.successes, self.category, self.amount].count(None) != 3:
            raise BadRequest(
                "say what the outcome is, with exactly one of: success; successes and trials; "
                "category; amount"
            )
        if not all(field.strip() for field in (*self.key, *self.value_fields)):
            raise BadRequest("a field's name cannot be empty")
        parse_zone(self.timezone)
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise BadRequest(f"the date order is dmy, mdy or ymd, not {quoted(self.date_order)}")
        if self.time_format not in (None, "unix", "days", "excel") and not self.time_pattern:
            raise BadRequest(
                "the time format is unix, days, excel, or a strptime pattern like "
                f'"%d/%m/%Y %H:%M", not {quoted(self.time_format)}'
            )
        if self.decimal not in (None, ".", ","):
            raise BadRequest(f'the decimal mark is "." or ",", not {quoted(self.decimal)}')
        for text in self._conditions():
            for condition in conditions_in(self.reading(text).expression):
                if condition.operator in ORDERS:
                    bound_of(condition, self)
                elif not condition.operator and condition.field.startswith(CONSTANT):
                    _check_yes_or_no(condition.field)
        self._check_rewrites()
        arrays = arrays_of(self.each)
        for field in self.fields:
            scoped(field, arrays)
            if field.strip() == CONSTANT:
                raise BadRequest(f"{CONSTANT} needs a value after it, as in {CONSTANT}web")

    def _check_rewrites(self) -> None:
        if len(self.rewrite) > MAX_REWRITES:
            raise BadRequest(f"a mapping has at most {MAX_REWRITES} rewrites")
        rules, names = list(map(parse_rewrite, self.rewrite)), self._names()
        used = {rule for name in names for rule in traced(name, rules)[1]}
        for rule in rules:
            if rule not in used:
                raise BadRequest(
                    f"{quoted(rule.name)} is rewritten, but the mapping does not use the result"
                    f"{suggestion(rule.name, set(names) - {rule.name})}"
                )
        # Case does not matter to a field, so `Path` would silently read what `path` was before.
        in_place = {rule.name.casefold(): rule.name for rule in rules if rule.name == rule.field}
        results = {rule.name for rule in rules if rule.name != rule.field}
        for name in sorted({*names, *(rule.field for rule in rules)} - results):
            if (rewritten := in_place.get(name.casefold(), name)) != name:
                raise BadRequest(
                    f"{quoted(rewritten)} is rewritten, but {quoted(name)} is not; "
                    "spell them alike, or name the result with FIELD as NAME"
                )

    def _conditions(self) -> list[str]:
        return [text for text in (*self.where, self.success) if text is not None]

    def _names(self) -> list[str]:
        readings = map(self.reading, self._conditions())
        tested = [each.field for r in readings for each in conditions_in(r.expression)]
        return [*tested, *self.key, *self.value_fields]


class Source(
    FieldMapping, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True
):
    """An existing Kafka topic that a model learns from, and the mapping of its records.

    `schema` is for records with no schema id: the text of an .avsc or a .proto file. `message`
    says which of a .proto file's messages a record is.
    """

    topic: str
    schema: str | None = None
    message: str | None = None

    @property
    def format(self) -> int:
        is_new = self.schema is not None or any(f.startswith(ENVELOPE) for f in self.fields)
        return 2 if is_new else super().format

    def check(self) -> None:
        check_topic(self.topic)
        if self.message is not None and self.schema is None:
            raise BadRequest("message names a message of the schema: add the .proto file")
        super().check()
        for field in self.fields:
            if field.startswith(ENVELOPE) and not _ENVELOPE_FIELD.fullmatch(field):
                raise BadRequest(
                    f"no field {quoted(field)}; a record comes with {ENVELOPE}key, "
                    f"{ENVELOPE}headers.NAME and {ENVELOPE}timestamp"
                )


def check_topic(topic: str) -> None:
    if not _TOPIC_NAME.fullmatch(topic) or topic in (".", ".."):
        raise BadRequest(
            f"{quoted(topic)} cannot name a topic: "
            "Kafka allows up to 249 letters, digits, '.', '_' and '-'"
        )


def listed(fields: dict[str, object]) -> dict[str, object]:
    """A mapping's fields as people give them, with a list wherever one text stands for it."""
    return {
        name: [value] if name in REPEATED and isinstance(value, str) else value
        for name, value in fields.items()
    }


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


def _check_yes_or_no(constant: str) -> None:
    if constant.removeprefix(CONSTANT).lower() not in ("true", "false"):
        raise BadRequest(f"write {CONSTANT}true or {CONSTANT}false, not {quoted(constant)}")


def parse_zone(name: str | None) -> tzinfo:
    """The time zone of that IANA name; UTC for none."""
    if name is None or name.upper() == "UTC":
        return UTC
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        near = suggestion(name, available_timezones()) or "; name one like Europe/Paris"
        raise BadRequest(f"no time zone {quoted(name)}{near}") from None
