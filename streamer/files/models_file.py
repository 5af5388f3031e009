"""The models file: TOML with a `[models.NAME]` table for each model."""

import tomllib
from collections.abc import Collection, Iterable
from os import PathLike
from pathlib import Path

from msgspec.structs import replace

from streamer.core.definitions import Definition
from streamer.core.mappings import Source, listed
from streamer.core.observations import check_model_name
from streamer.core.parsing import parse
from streamer.errors import BadRequest, StreamerError, printable, quoted, suggestion

_DEFINITION = tuple(field for field in Definition.__struct_fields__ if field != "source")
_SOURCE = Source.__struct_fields__


def read_models_file(path: str | PathLike[str]) -> dict[str, dict[str, object]]:
    """Each model's definition fields as written, with its topic and mapping under "source"."""
    name = printable(str(path))
    try:
        document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadRequest(f"cannot read {name}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadRequest(f"{name} is not UTF-8, which TOML requires; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"{name} is not valid TOML: {error}") from None

    tables = document.get("models")
    if document.keys() != {"models"} or not tables or not isinstance(tables, dict):
        stray = next((f"{quoted(k)} has no meaning here; " for k in document if k != "models"), "")
        raise BadRequest(f"{name}: {stray}give each model a table headed [models.NAME]")
    models = {}
    for model, table in tables.items():
        try:
            models[model] = _definition(model, table, Path(path).parent)
        except StreamerError as error:
            raise BadRequest(f"{name}, model {quoted(model)}: {error}") from None
    return models


def _definition(model: str, table: object, folder: Path) -> dict[str, object]:
    check_model_name(model)
    if not isinstance(table, dict):
        raise BadRequest("give it a table headed [models.NAME]")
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
    if source.schema is None:
        return source
    from streamer.formats.schema_texts import read_schema_file

    return replace(source, schema=read_schema_file(folder / source.schema, source.message))
