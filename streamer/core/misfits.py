"""Why some values do not make a struct, worked out from the struct's types and in our own words."""

import operator
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import inspect

from streamer.core.struct_fields import LISTS, forms_of, struct_fields
from streamer.errors import BadRequest, quoted, suggestion

_BOUNDS = {"gt": "more than", "ge": "at least", "lt": "less than", "le": "at most"}
_NOUNS: dict[type, tuple[str, str]] = {
    inspect.StrType: ("text", "texts"),
    inspect.IntType: ("a whole number", "whole numbers"),
    inspect.FloatType: ("a number", "numbers"),
    inspect.BoolType: ("true or false", "true or false"),
    inspect.DateTimeType: ("a time", "times"),
}


def misfits(
    given: dict[str, Any], struct: type[msgspec.Struct], strict: bool, within: str = ""
) -> Iterator[BadRequest]:
    """An error for each field that is unknown, wrong or missing. `within` is the path so far."""
    fields = struct_fields(struct)
    types = {field.encode_name: field.type for field in msgspec.structs.fields(struct)}
    for name, value in given.items():
        if name not in fields:
            if struct.__struct_config__.forbid_unknown_fields:
                near = suggestion(name, fields)
                yield BadRequest(f"there is no option {quoted(within + name)}{near}")
        elif not _fits(value, types[name], strict):
            forms = fields[name].forms
            yield from _nested(value, forms, strict, within + name)
            instead = f", not {quoted(value)}" if isinstance(value, str) else ""
            wanted = _broken_bound(value, forms, strict) or _either(forms) + instead
            yield BadRequest.of_option(within + name, f"must be {wanted}")
    for name, field in fields.items():
        if field.required and name not in given:
            yield BadRequest.of_option(within + name, "is missing")


def _fits(value: object, type_: Any, strict: bool) -> bool:
    try:
        msgspec.convert(value, type_, strict=strict)
    except (TypeError, ValueError, msgspec.ValidationError):
        return False
    return True


def _nested(
    value: object, forms: list[inspect.Type], strict: bool, path: str
) -> Iterator[BadRequest]:
    """What is wrong inside a struct, or inside a list or a table of them."""
    for form in forms:
        if isinstance(form, inspect.StructType) and isinstance(value, dict):
            if not _fits(value, form.cls, strict):
                yield from misfits(value, form.cls, strict, f"{path}.")
        elif isinstance(form, inspect.DictType) and isinstance(value, dict):
            for name, item in value.items():
                yield from _nested(item, forms_of(form.value_type), strict, f"{path}.{name}")
        elif isinstance(form, LISTS) and isinstance(value, list | tuple):
            structs = [f for f in forms_of(form.item_type) if isinstance(f, inspect.StructType)]
            for place, item in enumerate(value if structs else ()):
                yield from _nested(item, [*structs], strict, f"{path}[{place}]")


def _broken_bound(value: object, forms: list[inspect.Type], strict: bool) -> str | None:
    for form in forms:
        if isinstance(form, inspect.IntType | inspect.FloatType):
            type_ = int if isinstance(form, inspect.IntType) else float
            if _fits(value, type_, strict):
                number = msgspec.convert(value, type_, strict=strict)
                for name, words in _BOUNDS.items():
                    bound = getattr(form, name)
                    if bound is not None and not getattr(operator, name)(number, bound):
                        return f"{words} {bound:,.16g}"
    return None


def _either(forms: list[inspect.Type], plural: bool = False) -> str:
    words = [_words(form, plural) for form in forms if not isinstance(form, inspect.NoneType)]
    return (", or " if len(words) > 2 else " or ").join(words)


def _words(form: inspect.Type, plural: bool) -> str:
    if isinstance(form, inspect.LiteralType):
        return f"one of {', '.join(map(str, form.values))}"
    if isinstance(form, LISTS):
        items = _either(forms_of(form.item_type), plural=True)
        size = f" ({_length(form)} items)" if _length(form) else ""
        return f"a list{size} of {items}"
    if isinstance(form, inspect.DictType):
        return f"a table of {_either(forms_of(form.value_type), plural=True)} by name"
    noun = _NOUNS.get(type(form), ("an object", "objects"))[plural]
    if isinstance(form, inspect.StrType) and _length(form):
        return f"{noun} ({_length(form)} characters)"
    return noun


def _length(form: inspect.StrType | inspect.ListType | inspect.VarTupleType) -> str:
    least, most = form.min_length, form.max_length
    if most is None:
        return f"{least:,} or more" if least else ""
    return f"{least:,} to {most:,}" if least else f"up to {most:,}"
