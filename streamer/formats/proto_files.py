"""Protobuf schemas, as text or compiled, into the descriptors of their messages."""

import re
import subprocess
import sys
import tempfile
from base64 import b64decode, b64encode
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import grpc_tools  # noqa: F401 (run below, and this is how its absence shows)
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError

from streamer.errors import Unavailable, quoted, suggestion
from streamer.formats.schemas import BadSchema

_IMPORT = re.compile(r"""\bimport\s+(?:public\s+|weak\s+)?["']([^"']+)["']""")
_GOOGLE = re.compile(r"(google/(?:protobuf|type)/[a-z_]+)\.proto")
_COMPILED = re.compile(r"[A-Za-z0-9+/]+=*")
_PATIENCE = 30

# A registry takes these as given, and so has no copy of them.
_CONFLUENT = {
    "confluent/meta.proto": """
        package confluent; import "google/protobuf/descriptor.proto";
        message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3;
                       repeated Rule rules = 4; }
        message Rule { string name = 1; string doc = 2; string expr = 3; string sql = 4; }
        extend google.protobuf.FileOptions { Meta file_meta = 1088; }
        extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
        extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
        extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
        extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }""",
    "confluent/type/decimal.proto": """
        package confluent.type;
        message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }""",
    "confluent/type/variant.proto": """
        package confluent.type; message Variant { bytes metadata = 1; bytes value = 2; }""",
    "confluent/types/decimal.proto": 'import public "confluent/type/decimal.proto";',
}


class ProtoFiles:
    """Files that may import each other. The last one added is the schema itself."""

    def __init__(self) -> None:
        self._files: dict[str, FileDescriptorProto] = {}

    @classmethod
    def of_set(cls, text: str) -> "ProtoFiles":
        """From what `as_set` gave, or from the text of a file that imports none of the user's."""
        files = cls()
        if not _COMPILED.fullmatch(text):
            files.add("schema.proto", text)
            return files
        for file in _parsed(FileDescriptorSet, text).file:
            files._put(file.name, file)
        return files

    def as_set(self) -> str:
        """In Base64, without the files that every reader has."""
        own = [file for name, file in self._files.items() if not _is_built_in(name)]
        return b64encode(FileDescriptorSet(file=own).SerializeToString(deterministic=True)).decode()

    def add(self, name: str, text: str) -> None:
        """`text` is the file's source, or its descriptor in Base64, as a registry gives it."""
        if _COMPILED.fullmatch(text):
            self._put(name, _parsed(FileDescriptorProto, text))
        elif name not in self._files:
            self._add_built_in(imports_of(text))
            self._put(name, _compiled(name, text, self._files.values()))

    def message_at(self, indexes: Sequence[int]) -> Any:
        """A message of the schema by its place in the file, and then in the message around it."""
        file = self._last
        names, messages = [file.package] * bool(file.package), file.message_type
        for index in indexes:
            if not 0 <= index < len(messages):
                raise BadSchema("it has no message at the place that the record names")
            names.append(messages[index].name)
            messages = messages[index].nested_type
        return self._pool().FindMessageTypeByName(".".join(names))

    def message(self, name: str | None) -> Any:
        """A message of the schema, which needs no name if no other message there could be meant."""
        file = self._last
        prefix = f"{file.package}." * bool(file.package)
        inner = {f.type_name for m in file.message_type for f in m.field if not _is_own(f, m)}
        names = [message.name for message in file.message_type]
        if name is None:
            outer = [each for each in names if f".{prefix}{each}" not in inner]
            if len(outer) != 1:
                listed = ", ".join(map(quoted, outer or names)) or "none"
                raise BadSchema(f"say which message a record is; it has {listed}")
            name = outer[0]
        pool = self._pool()
        for full in (prefix + name, name):
            try:
                return pool.FindMessageTypeByName(full)
            except (KeyError, ValueError):
                continue
        raise BadSchema(f"it has no message {quoted(name)}{suggestion(name, names)}")

    @property
    def _last(self) -> FileDescriptorProto:
        return next(reversed(self._files.values()), FileDescriptorProto())

    def _pool(self) -> Any:
        pool = DescriptorPool()
        try:
            for file in self._files.values():
                pool.AddSerializedFile(file.SerializeToString())
        except TypeError as error:
            raise BadSchema(f"it is no Protobuf schema: {quoted(error, 200)}") from None
        return pool

    def _put(self, name: str, file: FileDescriptorProto) -> None:
        self._add_built_in(file.dependency)
        file.name = name
        self._files.setdefault(name, file)

    def _add_built_in(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._files and _is_built_in(name):
                self._put(name, FileDescriptorProto.FromString(_built_in(name)))


def imports_of(text: str) -> list[str]:
    return _IMPORT.findall(re.sub(r"^\s*//.*", "", text, flags=re.M))


def _is_own(field: Any, message: Any) -> bool:
    return bool(field.type_name.endswith(f".{message.name}"))


def _is_built_in(name: str) -> bool:
    return name in _CONFLUENT or bool(_GOOGLE.fullmatch(name))


@cache
def _built_in(name: str) -> bytes:
    if name in _CONFLUENT:
        files = ProtoFiles()
        files.add(name, f'syntax = "proto3"; {_CONFLUENT[name]}')
        return files._last.SerializeToString()
    try:
        module = import_module(name.removesuffix(".proto").replace("/", ".") + "_pb2")
    except ModuleNotFoundError:
        raise BadSchema(f"it imports {quoted(name)}, which Protobuf does not have") from None
    return bytes(module.DESCRIPTOR.serialized_pb)


def _parsed(kind: Any, text: str) -> Any:
    try:
        return kind.FromString(b64decode(text))
    except (DecodeError, ValueError):
        raise BadSchema("it is neither the text of a .proto file nor a compiled one") from None


def _compiled(name: str, text: str, known: Iterable[FileDescriptorProto]) -> FileDescriptorProto:
    """In a process of its own, since protoc prints its errors, and in an empty folder."""
    options = ["-I.", "--descriptor_set_in=known", "--descriptor_set_out=made", "this.proto"]
    command = [sys.executable, "-m", "grpc_tools.protoc", *options]
    try:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "this.proto").write_text(text, "utf-8", errors="replace")
            Path(folder, "known").write_bytes(FileDescriptorSet(file=known).SerializeToString())
            done = subprocess.run(command, cwd=folder, capture_output=True, timeout=_PATIENCE)
            if done.returncode == 0:
                return FileDescriptorSet.FromString(Path(folder, "made").read_bytes()).file[0]
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable("cannot run Protobuf's compiler", error) from None
    lines = done.stderr.decode(errors="replace").splitlines()
    said = next((line for line in lines if line.startswith("this.proto:")), "protoc failed")
    raise BadSchema(f"it is no Protobuf schema: {quoted(said.replace('this.proto', name), 300)}")
