"""What a model used to be: short notes that recognise an old definition, and the log of changes."""

import hashlib
import logging
import time
from collections.abc import Iterable, Mapping
from itertools import starmap
from typing import Any

import msgspec

from streamer.core.definitions import revise
from streamer.core.json_text import as_json
from streamer.core.mappings import Source
from streamer.core.models import Entry, Model
from streamer.core.rule_checks import MAX_RULES
from streamer.core.rules import Rule
from streamer.core.times import format_duration
from streamer.errors import BadRequest, printable

log = logging.getLogger(__name__)

MAX_NOTES = 50
MAX_RULE_NOTES = 2 * MAX_RULES

_FIELDS = (
    *("kind", "prior", "categories", "step", "keep", "remember", "source"),
    *("dimensions", "scale", "experiment", "labels", "metrics_keys", "idle", "max_keys"),
)
_NOTED_AS = {"mean": "prior", "strength": "prior", "resolution": "scale", "digits": "scale"}
_DIGITS = 10
_SHOWN = 300


def next_revision(old: Entry) -> int:
    """From the clock, so that a change made after the store lost its past still outranks it."""
    return max(old.revision + 1, time.time_ns() // 1_000_000)


def successor(old: Entry, model: Model | None) -> Entry:
    past = with_note(old.past, note_of(old.model)) if old.model else old.past
    kept, had = ((each and each.alerts) or {} for each in (model, old.model))
    lost = ((name, rule) for name, rule in had.items() if kept.get(name) != rule)
    return msgspec.structs.replace(
        old,
        model=model,
        revision=next_revision(old),
        past=old.past if model and model == old.model and not old.is_defined else past,
        rules=with_rule_notes(old.rules, lost),
        forgotten=old.forgotten if model else (),
        idle_since=old.idle_since if model and model.idle else 0,
    )


def note_of(model: Model) -> str:
    """A digest of each field in turn, since a table that names only some of them must match it."""
    return "".join(digest(getattr(model, field) or None) for field in _FIELDS)


def digest(value: object) -> str:
    if isinstance(value, Source):  # the order of these two means nothing
        where, missing = tuple(sorted(value.where)), tuple(sorted(value.missing))
        value = msgspec.structs.replace(value, where=where, missing=missing)
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:_DIGITS]


def with_note(notes: tuple[str, ...], note: str) -> tuple[str, ...]:
    return (*(each for each in notes if each != note), note)[-MAX_NOTES:]


def note_of_rule(name: str, rule: Rule) -> str:
    return digest([name, rule])


def with_rule_notes(notes: tuple[str, ...], rules: Iterable[tuple[str, Rule]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*notes, *starmap(note_of_rule, rules)]))[-MAX_RULE_NOTES:]


def fits_any(entry: Entry, table: Mapping[str, object], notes: Iterable[str]) -> bool:
    """Whether all that `table` says was true of one of the definitions that `notes` stand for."""
    named = {_NOTED_AS.get(field, field) for field in table}
    for base in (None, entry.model):  # the table may clash with today's model, or need it
        try:
            wanted = note_of(revise(entry.name, base, table))
        except BadRequest:
            continue
        parts = [slice(i * _DIGITS, (i + 1) * _DIGITS) for i, f in enumerate(_FIELDS) if f in named]
        if any(all(note[part] == wanted[part] for part in parts) for note in notes):
            return True
    return False


def log_changes(before: Mapping[str, Entry], after: Iterable[Entry]) -> None:
    for entry in after:
        old = before.get(entry.name) or Entry(entry.name, None, 0)
        if old is entry:
            continue
        if entry.cleared and not old.cleared:
            log.info("deleted %d models that were never defined", len(entry.cleared))
        model = old.model
        if model and model == entry.model and entry.generation != old.generation:
            log.info('emptied the model "%s", which counts again from the start', entry.name)
        elif model and (not entry.model or entry.generation != old.generation):
            log.info('deleted the model "%s", which had %s', entry.name, _described(model))
            model = None
        if entry.model and not model:
            log.info('created the model "%s" with %s', entry.name, _described(entry.model))
        elif entry.model and model and entry.model != model:
            log.info('changed the model "%s": %s', entry.name, differences(model, entry.model))


def differences(old: Model, new: Model) -> str:
    """
    >>> differences(Model("m", "coin"), Model("m", "coin", prior=0.5, remember=60))
    'prior from 1.0 to 0.5; remember from "1d" to "1m"'
    """
    before, after = _settings(old), _settings(new)
    return "; ".join(
        f"{field} from {_shown(before.get(field))} to {_shown(after.get(field))}"
        for field in before | after
        if before.get(field) != after.get(field)
    )


def _described(model: Model) -> str:
    return "; ".join(f"{field} {_shown(value)}" for field, value in _settings(model).items())


def _settings(model: Model) -> dict[str, object]:
    """Those that are set, by their names in a models file."""
    fields: dict[str, Any] = msgspec.to_builtins(msgspec.structs.replace(model, source=None))
    del fields["name"]
    durations = "step", "keep", "remember", "idle"
    fields |= {f: format_duration(fields[f]) for f in durations if fields.get(f)}
    fields |= msgspec.to_builtins(model.source) or {}
    fields |= {f"alerts.{name}": rule for name, rule in fields.pop("alerts", {}).items()}
    return {field: value for field, value in fields.items() if value is not None}


def _shown(value: object) -> str:
    text = "none" if value is None else as_json(value)
    if len(text) > _SHOWN and isinstance(value, tuple | list | dict):
        return f"{printable(text[:_SHOWN])}… ({len(value):,} in all)"
    return printable(text[:_SHOWN]) + "…" * (len(text) > _SHOWN)
