"""The keywords that a type checker is told of are those that are taken at run time."""

import dataclasses
import inspect
from typing import Literal, Unpack, get_args, get_origin

import pytest
from msgspec.inspect import LiteralType, NoneType

import streamer
from streamer.core.definitions import Definition
from streamer.core.mappings import FieldMapping
from streamer.core.struct_fields import struct_fields
from streamer.queries import registry
from streamer.settings import Settings


def keywords(function):
    """The names of its own parameters, and the types of its `**` keywords."""
    parameters = inspect.signature(function).parameters.values()
    own = {p.name for p in parameters if p.kind is not p.VAR_KEYWORD}
    for rest in (p.annotation for p in parameters if p.kind is p.VAR_KEYWORD):
        assert get_origin(rest) is Unpack
        [typed] = get_args(rest)
        assert not typed.__required_keys__
        return own, typed.__annotations__
    return own, {}


@pytest.mark.parametrize("name", registry.QUESTIONS)
def test_a_question_has_a_method_with_its_fields(name):
    own, typed = keywords(getattr(streamer.Beliefs, name.replace("-", "_")))
    fields = struct_fields(registry.asker(name).question)
    assert typed.keys() == fields.keys() - own
    for keyword, type_ in typed.items():
        forms, members = fields[keyword].forms, (type_, *get_args(type_))
        assert (type(None) in members) == (NoneType() in forms), keyword
        choices = {v for each in members if get_origin(each) is Literal for v in get_args(each)}
        assert choices == {v for f in forms if isinstance(f, LiteralType) for v in f.values}


@pytest.mark.parametrize(
    ("function", "names"),
    [
        (streamer.connect, [setting.name for setting in dataclasses.fields(Settings)]),
        (streamer.Beliefs.peek, FieldMapping.__struct_fields__),
        (streamer.Beliefs.define, Definition.__struct_fields__),
        (
            streamer.Beliefs.feed,
            [*FieldMapping.__struct_fields__, "encoding", "separator", "sheet"],
        ),
    ],
)
def test_the_other_keywords_are_all_typed(function, names):
    assert keywords(function)[1].keys() == set(names)
