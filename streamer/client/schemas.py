"""Refusing a definition whose schema cannot be read. That takes the schema's own library."""

from collections.abc import Mapping

from streamer.core.definitions import Definition
from streamer.core.parsing import parse
from streamer.errors import BadRequest, quoted


def check_schemas(definitions: Mapping[str, Mapping[str, object]]) -> None:
    for name, definition in definitions.items():
        try:
            mapped = {field: definition.get(field) for field in ("source", "experiment")}
            given = parse({field: each for field, each in mapped.items() if each}, Definition)
        except (BadRequest, AttributeError):  # defining it will say what is wrong
            continue
        for part in given.experiment.parts.values() if given.experiment else [given.source]:
            if part and part.schema is not None:
                from streamer.formats.schema_texts import check_schema

                check_schema(f"the schema of {quoted(name)}", part.schema, part.message)
