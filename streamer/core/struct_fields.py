"""What a request's struct says of its fields, for flags, query strings and error messages."""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect

SCALARS = (
    inspect.StrType,
    inspect.LiteralType,
    inspect.FloatType,
    inspect.IntType,
    inspect.BoolType,
)
"""The types that a piece of text can stand for, the most general first."""
LISTS = (inspect.ListType, inspect.VarTupleType)


class StructField(NamedTuple):
    name: str
    forms: list[inspect.Type]
    """Each type that its value may have."""
    required: bool
    default: Any
    description: str
    heading: str | None
    """Where help lists it: `Meta(extra={"heading": …})`."""

    @property
    def scalar(self) -> inspect.Type | None:
        """What it is when it is given as one piece of text, if it can be."""
        return _scalar(self.forms)

    @property
    def item(self) -> inspect.Type | None:
        """What each piece of text is when it is given as a list of them, if it can be."""
        lists = (form for form in self.forms if isinstance(form, LISTS))
        return _scalar(form for each in lists for form in forms_of(each.item_type))


@cache
def struct_fields(struct: type[msgspec.Struct]) -> dict[str, StructField]:
    info = inspect.type_info(struct)
    assert isinstance(info, inspect.StructType)
    return {field.encode_name: _described(field) for field in info.fields}


def forms_of(type_: inspect.Type) -> list[inspect.Type]:
    """The members of a union, or else the type alone, without their metadata."""
    if isinstance(type_, inspect.Metadata):
        return forms_of(type_.type)
    if isinstance(type_, inspect.UnionType):
        return [form for each in type_.types for form in forms_of(each)]
    return [type_]


def _described(field: inspect.Field) -> StructField:
    meta = field.type if isinstance(field.type, inspect.Metadata) else inspect.Metadata(field.type)
    return StructField(
        name=field.encode_name,
        forms=forms_of(field.type),
        required=field.required,
        default=None if field.default is msgspec.NODEFAULT else field.default,
        description=(meta.extra_json_schema or {}).get("description", ""),
        heading=(meta.extra or {}).get("heading"),
    )


def _scalar(forms: Iterable[inspect.Type]) -> inspect.Type | None:
    by_class = {type(form): form for form in forms}
    return next((by_class[scalar] for scalar in SCALARS if scalar in by_class), None)
