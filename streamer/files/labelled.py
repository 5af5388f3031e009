"""Reading labelled items, from whatever `feed` reads."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from streamer.core.labelled import Item
from streamer.core.mappings import FieldMapping, listed
from streamer.core.outcomes import counts_of
from streamer.core.parsing import parse
from streamer.errors import BadObservation, BadRequest
from streamer.files.inputs import open_content, open_input
from streamer.files.paths import paths_in
from streamer.files.recognising import Content
from streamer.formats import python
from streamer.formats.blocks import Place, describe
from streamer.formats.fields import must_have
from streamer.formats.file_format import Wanted
from streamer.formats.unpacking import FilePath
from streamer.mapping.chunks import Chunk
from streamer.mapping.labelled import ItemPlan, unrepeated

_Part = tuple[list[Item], Chunk, Callable[[Place], str]]


class Labelled(NamedTuple):
    items: list[Item]
    skipped: Counter[str]
    warnings: list[str]


class _Reading(FieldMapping, frozen=True, kw_only=True, forbid_unknown_fields=True):
    given: tuple[str, ...] | str = ()
    words: tuple[str, ...] | str = ()
    encoding: str | None = None
    separator: str | None = None
    sheet: str | int | None = None


def items_in(data: Any, options: dict[str, Any]) -> Labelled:
    """`options` has a mapping's fields, `given`, `words`, and those for files.

    With none that names a field, `data` holds observations, and each is an item.
    """
    how = parse(listed(options), _Reading)
    mapping = FieldMapping(**{name: getattr(how, name) for name in FieldMapping.__struct_fields__})
    if data is None:
        raise BadRequest("give something to read: a path, an iterable or columns")
    is_mapped = how.given or how.words or mapping != FieldMapping()
    read, warnings = Labelled([], Counter(), []), dict[str, bool]()
    for items, chunk, at in _mapped(data, mapping, how) if is_mapped else _observed(data, options):
        if fault := min(chunk.faults, key=lambda fault: fault.order, default=None):
            raise fault.error.at(at(fault.place))
        read.items.extend(items)
        read.skipped.update(chunk.skipped)
        warnings |= {text: so and warnings.get(text, True) for text, so in chunk.warnings.items()}
    return read._replace(warnings=[text for text, stands in warnings.items() if stands])


def _observed(data: Any, options: dict[str, Any]) -> Iterator[_Part]:
    seen: set[tuple[str, str]] = set()
    with open_input(data, None, {name: v for name, v in options.items() if v}) as source:
        for chunk in source.chunks:
            items: list[Item] = []
            for events in chunk.events:
                if events.amounts or events.has_named_keys:
                    problem = BadObservation("an item needs a plain key, and outcomes")
                    chunk.faults.append(chunk.fault(events.rows[0], problem))
                    continue
                some = events.only(unrepeated(events, seen))
                items += map(Item, some.keys.tolist(), map(counts_of, some.outcomes.tolist()))
            yield items, chunk, source.describe


def _mapped(data: Any, mapping: FieldMapping, how: _Reading) -> Iterator[_Part]:
    plan_for = partial(ItemPlan, mapping, _listed(how.given), _listed(how.words))
    needs, (paths, data) = plan_for().needs, paths_in(data)
    sheet, counts = None if how.sheet is None else str(how.sheet), filter(None, [mapping.count])
    wanted = Wanted(needs.fields, needs.required, sheet, mapping.decimal, list(counts))
    contents: Iterable[tuple[str | None, Content]] = _contents(paths, wanted, how)
    if not paths:
        blocks = must_have(python.blocks_of(data, needs.fields), needs.required, None)
        contents = [(None, Content(blocks))]
    seen: set[tuple[str, str]] = set()
    for name, content in contents:
        plan, at = plan_for(content.separator), partial(describe, name=name, unit=content.unit)
        for block in content.blocks:
            yield *plan.items(block, seen), at


def _contents(
    paths: Sequence[FilePath], wanted: Wanted, how: _Reading
) -> Iterator[tuple[str, Content]]:
    for path in paths:
        with open_content(path, wanted, how.encoding, how.separator) as (file, content):
            yield file.name, content


def _listed(fields: Sequence[str] | str) -> Sequence[str]:
    return [fields] if isinstance(fields, str) else fields
