"""The models file: TOML with tables headed [models.NAME], [experiments.NAME] and [alerts.NAME]."""

import tomllib
from collections.abc import Collection, Iterable
from os import PathLike
from pathlib import Path
from typing import TypeVar, cast

from msgspec.structs import replace

from streamer.core.definitions import Definition
from streamer.core.experiments import Experiment, Exposure, Metric, checked
from streamer.core.mappings import Source, listed
from streamer.core.observations import check_model_name
from streamer.core.parsing import parse
from streamer.core.rules import ModelRule, Rule
from streamer.errors import BadRequest, StreamerError, printable, quoted, suggestion

Mapped = TypeVar("Mapped", Source, Exposure, Metric)

_OWN_TABLES = "source", "experiment", "alerts"
_DEFINITION = tuple(field for field in Definition.__struct_fields__ if field not in _OWN_TABLES)
_OF_ANY = "step", "remember"
_SOURCE = Source.__struct_fields__
_RULE = ModelRule.__struct_encode_fields__


def read_models_file(path: str | PathLike[str]) -> dict[str, dict[str, object]]:
    """Each model's definition fields as written, with its topic and mapping under "source".

    Its rules are under "alerts". A model that only rules name has nothing else.
    """
    name = printable(str(path))
    try:
        document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadRequest(f"cannot read {name}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadRequest(f"{name} is not UTF-8, which TOML requires; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"{name} is not valid TOML: {error}") from None

    readers = {"models": _definition, "experiments": _experiment}
    is_sound = all(tables and isinstance(tables, dict) for tables in document.values())
    strays = [section for section in document if section not in (*readers, "alerts")]
    if not (document and is_sound) or strays:
        stray = f"{quoted(strays[0])} has no meaning here; " if strays else ""
        raise BadRequest(
            f"{name}: {stray}give each model a table headed [models.NAME], or [experiments.NAME]"
            ", and each rule one headed [alerts.NAME]"
        )
    rules = _rules(name, document.pop("alerts", {}))
    models: dict[str, dict[str, object]] = {}
    for section, tables in document.items():
        for model, table in tables.items():
            try:
                check_model_name(model)
                if not isinstance(table, dict):
                    raise BadRequest(f"give it a table headed [{section}.NAME]")
                if model in models:
                    raise BadRequest("a model and an experiment cannot share a name")
                models[model] = readers[section](model, table, Path(path).parent)
            except StreamerError as error:
                raise BadRequest(f"{name}, {section[:-1]} {quoted(model)}: {error}") from None
    for model, alerts in rules.items():
        models.setdefault(model, {})["alerts"] = alerts
    return models


def read_rule(path: str | PathLike[str], name: str | None) -> tuple[str, ModelRule]:
    """One of a file's rules, and its name, which may be left out if it is the only one."""
    rules = {
        each: ModelRule.of(model, rule)
        for model, table in read_models_file(path).items()
        for each, rule in cast("dict[str, Rule]", table.get("alerts", {})).items()
    }
    if name is None and len(rules) == 1:
        [name] = rules
    if name is None or name not in rules:
        has = f"name one of its rules: {', '.join(map(quoted, rules))}"
        raise BadRequest(f"{printable(str(path))}: {has if rules else 'it has no [alerts.NAME]'}")
    return name, rules[name]


def _rules(file: str, tables: dict[str, object]) -> dict[str, dict[str, Rule]]:
    """By model, and then by name."""
    rules: dict[str, dict[str, Rule]] = {}
    for name, table in tables.items():
        try:
            if not isinstance(table, dict):
                raise BadRequest("give it a table headed [alerts.NAME]")
            for field, value in table.items():
                if isinstance(value, dict) and field not in _RULE:
                    dotted = quoted(f"{name}.{field}")
                    raise BadRequest(f"a name with a dot needs quotes, as in [alerts.{dotted}]")
            _check_names(table, _RULE)
            given = parse(table, ModelRule)
        except StreamerError as error:
            raise BadRequest(f"{file}, rule {quoted(name)}: {error}") from None
        rules.setdefault(given.model, {})[name] = given.rule
    return rules


def _experiment(_: str, table: dict[str, object], folder: Path) -> dict[str, object]:
    _check_names(table, (*Experiment.__struct_fields__, *_OF_ANY))
    given = checked(parse({k: v for k, v in table.items() if k not in _OF_ANY}, Experiment))
    experiment = replace(
        given,
        exposure=_with_schema(given.exposure, folder),
        metrics={name: _with_schema(metric, folder) for name, metric in given.metrics.items()},
    )
    return {field: table[field] for field in _OF_ANY if field in table} | {"experiment": experiment}


def _definition(model: str, table: dict[str, object], folder: Path) -> dict[str, object]:
    for field, value in table.items():
        if isinstance(value, dict) and field not in (*_DEFINITION, *_SOURCE, "source"):
            dotted = quoted(f"{model}.{field}")
            raise BadRequest(f"a name with a dot needs quotes, as in [models.{dotted}]")
    _check_names(table, (*_DEFINITION, *_SOURCE))

    definition = {field: table[field] for field in table if field in _DEFINITION}
    source = {field: table[field] for field in table if field in _SOURCE}
    if source:
        definition["source"] = _source(source, folder)
    return definition


def _check_names(given: Iterable[str], known: Collection[str]) -> None:
    for field in given:
        if field not in known:
            near = suggestion(field, known) or f"; the settings are {', '.join(known)}"
            raise BadRequest(f"no setting {quoted(field)}{near}")


def _source(fields: dict[str, object], folder: Path) -> Source:
    if "topic" not in fields:
        raise BadRequest(f'{quoted(next(iter(fields)))} maps the records of a topic: add "topic"')
    source = parse(listed(fields), Source)
    source.check()
    return _with_schema(source, folder)


def _with_schema(source: Mapped, folder: Path) -> Mapped:
    """With the text of its schema in place of the file's path."""
    if source.schema is None:
        return source
    from streamer.formats.schema_texts import read_schema_file

    return replace(source, schema=read_schema_file(folder / source.schema, source.message))
