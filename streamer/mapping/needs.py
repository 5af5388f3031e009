"""Where the values of each of a mapping's fields come from, and so what to ask a format for."""

from typing import NamedTuple

from streamer.core.expressions import Meanings, conditions_in
from streamer.core.mappings import FieldMapping
from streamer.core.rewrites import Rewrite, parse_rewrite, traced
from streamer.core.scopes import CONSTANT, arrays_of, scoped
from streamer.formats.wanted import Array, Inner, Part, Whole


class Origin(NamedTuple):
    arrays: tuple[str, ...]
    """Those that the field lies within."""
    path: str
    rules: tuple[Rewrite, ...]

    @property
    def constant(self) -> str | None:
        return self.path.removeprefix(CONSTANT) if self.path.startswith(CONSTANT) else None


class Needs:
    """What a mapping reads of a record."""

    def __init__(self, mapping: FieldMapping) -> None:
        self.arrays = arrays_of(mapping.each)
        self._rules = list(map(parse_rewrite, mapping.rewrite))
        self._is_required: dict[tuple[tuple[str, ...], str], bool] = {}
        self._names: dict[str, str] = {}
        for text in mapping.where:
            self._add_reading(mapping.reading(text))
        for name in mapping.key:
            self._add(name)
        if mapping.success is not None:
            self._add_reading(mapping.reading(mapping.success))
        for name in mapping.value_fields:
            self._add(name)

        self.fields = list(self._names.values())
        self.required = {field for field in self.fields if self._is_required[(), field]}
        inner = tuple(Inner(*at, needed) for at, needed in self._is_required.items() if at[0])
        self.array = Array(self.arrays, inner) if self.arrays else None
        if self.array:
            self.fields.insert(0, self.array)
            self.required.add(self.array)

    def origin(self, name: str) -> Origin:
        field, rules = traced(name, self._rules)
        return Origin(*scoped(field, self.arrays), rules)

    def is_needed(self, origin: Origin) -> bool:
        """Whether data without the field is likely a slip."""
        return self._is_required.get(origin[:2], False)

    def wholes(self, origin: Origin) -> list[Origin]:
        """Names like `terms and conditions`. Data that has them all does not need this field."""
        part = None if origin.arrays else self._names.get(origin.path)
        return list(map(self.origin, part.wholes)) if isinstance(part, Part) else []

    def _add_reading(self, reading: Meanings) -> None:
        conditions = list(conditions_in(reading.expression))
        optional = {condition.field for condition in conditions if condition.tests_absence}
        whole = None
        if reading.whole:
            whole = Whole(reading.whole.field)
            whole.is_likely = reading.is_likely_whole
            whole.parts = tuple(self.origin(condition.field).path for condition in conditions)
            if whole.is_likely and reading.whole.tests_absence:
                optional |= {whole, *(condition.field for condition in conditions)}
            self._names.setdefault(whole, whole)
            self._is_required.setdefault(((), whole), whole not in optional)
        for condition in conditions:
            self._add(condition.field, condition.field not in optional, whole)

    def _add(self, name: str, is_required: bool = True, whole: str | None = None) -> None:
        origin = self.origin(name)
        if origin.constant is not None:
            return
        at, path = origin[:2], origin.path
        self._is_required[at] = is_required or self._is_required.get(at, False)
        if origin.arrays:
            return
        before = self._names.get(path)
        if whole is not None and (before is None or isinstance(before, Part)):
            self._names[path] = part = Part(path)
            part.wholes = (*(before.wholes if before else ()), whole)
        else:
            self._names[path] = path
