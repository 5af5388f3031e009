"""A schema from its text, in whichever language. Each library is imported only when needed."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from streamer.errors import BadRequest, printable, quoted
from streamer.formats.extras import needs_extra
from streamer.formats.framing import FramedMessages
from streamer.formats.schemas import BadSchema, Schema

if TYPE_CHECKING:
    from streamer.formats.proto_files import ProtoFiles

MAX_SCHEMA_BYTES = 4 << 20
MAX_REFERENCES = 200


def registered(language: str, text: str, references: Sequence[tuple[str, str]]) -> Schema | None:
    """For framed records. None for JSON, which needs no schema. Raises BadSchema.

    `references` are the name and text of all that it needs, each after those that it needs itself.
    """
    if language == "JSON":
        return None
    if language == "AVRO":
        from streamer.formats.avro import AvroSchema

        return AvroSchema(text, [each for _, each in references])
    if language != "PROTOBUF":
        raise BadSchema(f"it is in {quoted(language)}, and not Avro, Protobuf or JSON")
    files = _proto_files()()
    from streamer.formats.protobuf import MessageSchema

    for name, each in (*references, ("the schema", text)):
        files.add(name, each)
    return FramedMessages(lambda indexes: MessageSchema(files.message_at(indexes)))


@lru_cache(maxsize=100)
def given(text: str, message: str | None) -> Schema:
    """For unframed records, from the `schema` and `message` of a mapping. Raises BadSchema."""
    if _is_avro(text):
        from streamer.formats.avro import AvroSchema

        if message is not None:
            raise BadSchema("it is Avro's, and only Protobuf has a message to name")
        return AvroSchema(text)
    files = _proto_files().of_set(text)
    from streamer.formats.protobuf import MessageSchema

    return MessageSchema(files.message(message))


def check_schema(called: str, text: str, message: str | None) -> None:
    try:
        if len(text) > MAX_SCHEMA_BYTES:
            raise BadSchema("it has more than 4 MiB, the limit")
        if text.endswith((".avsc", ".proto")):
            raise BadSchema("give the file's text here; only a models file takes its path")
        given(text, message)
    except BadSchema as error:
        raise BadRequest(f"{called} will not do: {error}") from None


def read_schema_file(path: Path, message: str | None) -> str:
    """What a mapping holds of an .avsc or a .proto file, so that no worker needs the file."""
    try:
        if not _is_avro(text := _read(path)):
            files = _proto_files()()
            _add_with_imports(files, path.name, text, path.absolute().parents, {path.name})
            text = files.as_set()
        given(text, message)
    except BadSchema as error:
        raise BadRequest(f"{printable(str(path))} will not do: {error}") from None
    return text


def _add_with_imports(
    files: "ProtoFiles", name: str, text: str, roots: Sequence[Path], seen: set[str]
) -> None:
    """An import is looked for in the schema's folder, and then in each folder above it."""
    from streamer.formats.proto_files import imports_of

    for each in imports_of(text):
        found = next((root / each for root in roots if (root / each).is_file()), None)
        if found and each not in seen:
            if len(seen) > MAX_REFERENCES:
                raise BadSchema(f"it imports more than {MAX_REFERENCES} files, the limit")
            seen.add(each)
            _add_with_imports(files, each, _read(found), roots, seen)
    files.add(name, text)


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_SCHEMA_BYTES + 1)
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", None) or "it is not UTF-8 text"
        raise BadRequest(f"cannot read {printable(str(path))}: {why}") from None
    if len(text) > MAX_SCHEMA_BYTES:
        raise BadSchema(f"{printable(path.name)} has more than 4 MiB, the limit")
    return text


def _is_avro(text: str) -> bool:
    return text.lstrip().startswith(("{", "[", '"'))


def _proto_files() -> type["ProtoFiles"]:
    with needs_extra("protobuf", "a Protobuf schema"):
        from streamer.formats.proto_files import ProtoFiles
    return ProtoFiles
