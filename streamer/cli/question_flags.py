"""A command's arguments and flags, made from the fields of the question that it asks."""

import inspect
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, TypeAlias, get_args

from msgspec.inspect import BoolType, FloatType, IntType, LiteralType, StrType, Type
from typer import Argument, Option

from streamer.cli.flags import Command, flag_name, replace_parameter
from streamer.core.struct_fields import StructField, struct_fields
from streamer.queries import registry

Asked: TypeAlias = dict[str, Any]
"""The fields of a question that differ from its defaults."""

ARGUMENTS = ("model", "key", "keys")
"""These fields go by their place. Every other is a flag."""

_TYPES: dict[type, type] = {StrType: str, FloatType: float, IntType: int, BoolType: bool}


class FieldsOf:
    """Marks the parameter that gets a question's fields: `Annotated[Asked, FieldsOf("top")]`.

    A field has no flag if it is in `without`, if the command has its own parameter of that name,
    or if only JSON can say it. `defaults` are those in which the command differs from the question.
    """

    def __init__(self, *questions: str, without: Collection[str] = (), **defaults: object) -> None:
        self.questions, self.without, self.defaults = questions, without, defaults


def with_question_flags(command: Command) -> Command:
    """`command` with flags in place of its `asked`. This imports the question, and so its maths."""
    own = inspect.signature(command).parameters
    if "asked" not in own:
        return command
    _, source = get_args(own["asked"].annotation)
    fields = {
        name: field
        for question in source.questions
        for name, field in _fields(question).items()
        if name not in own and name not in source.without and (field.scalar or field.item)
    }

    def asked(**given: Any) -> Asked:
        changed = (name for name, value in given.items() if value != fields[name].default)
        return {name: _unwrapped(fields[name], given[name]) for name in changed}

    flags = [_parameter(f, source.defaults.get(name, f.default)) for name, f in fields.items()]
    return replace_parameter(command, "asked", flags, asked)


def taken_by(question: str, asked: Mapping[str, object]) -> Asked:
    """The part of `asked` that this question has fields for."""
    return {name: value for name, value in asked.items() if name in _fields(question)}


def _fields(question: str) -> dict[str, StructField]:
    return struct_fields(registry.asker(question).question)


def _repeats(field: StructField) -> bool:
    """A list of numbers, such as a prior, is written as one text with commas instead."""
    return field.scalar is None or isinstance(field.item, StrType)


def _unwrapped(field: StructField, value: Any) -> Any:
    """A flag that could be repeated, and is given once, has just that value."""
    return value[0] if field.scalar and _repeats(field) and len(value) == 1 else value


def _parameter(field: StructField, default: object) -> inspect.Parameter:
    type_ = list[_type(field.item)] if _repeats(field) else _type(field.scalar)  # type: ignore[misc]
    text = field.description and f"{field.description}."
    if field.name in ARGUMENTS:
        how = Argument(help=text)
    else:
        flag = flag_name(field.name)
        names = f"{flag}/--no-{flag[2:]}" if default is True else flag
        how = Option(names, help=text, rich_help_panel=field.heading)
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if field.required else None if default == () else default,
        annotation=Annotated[type_, how],
    )


def _type(form: Type | None) -> Any:
    """Without its bounds: the question checks those, in the same words for every interface."""
    return Literal[form.values] if isinstance(form, LiteralType) else _TYPES[type(form)]
