"""The flags that say how to read a user's data, for every command that takes any."""

from typing import Annotated, Any, NamedTuple

from typer import Option

from streamer.cli.flags import flag_group, flag_name
from streamer.core.mappings import REPEATED, FieldMapping

_WHAT = {
    "key": ("FIELD", "Whose coin or die a row is about, or const:TEXT. Several are joined with /."),
    "success": ("CONDITION", "A yes/no field, or a condition: 'delay >= 15 or cancelled'."),
    "successes": ("FIELD", "How many successes a row holds. Goes with --trials."),
    "trials": ("FIELD", "How many trials a row holds."),
    "category": ("FIELD", "Which face of a die came up."),
    "amount": ("FIELD", "A number to learn the distribution of: a price, a latency."),
    "count": ("FIELD", "How many times the row happened."),
    "time": ("FIELD", "When it happened."),
    "id": ("FIELD", "Makes a row count only once."),
    "where": ("CONDITION", "Take only the rows that meet it. Several must all be met."),
    "each": ("ARRAY", "Count each item of it: orders[].items. ../FIELD is a field one level up."),
    "rewrite": ("RULE", r"Change a field's text first: 'path: /\d+ -> /:id'. May be repeated."),
}
_HOW = {
    "missing": ("TEXT", "A value that means none, in any field. May be repeated."),
    "timezone": ("ZONE", "Of times that name none, if not UTC: Europe/Paris."),
    "date_order": ("ORDER", "Of dates like 01/02/2024: dmy, mdy or ymd."),
    "time_format": ("FORMAT", "unix, days, excel, or a strptime pattern: '%d.%m.%Y %Hh%M'."),
    "decimal": ("MARK", "The decimal mark, . or , for numbers like 1,234."),
    "separator": ("CHARACTER", "Between columns, if not a comma, tab, semicolon or |."),
    "encoding": ("NAME", "Of the file, if not UTF-8: cp1252, utf-16."),
    "sheet": ("NAME", "Of a workbook, if several have data."),
}

_FLAGS = {
    name: Annotated[
        list[str] | None if name in REPEATED else str | None,
        Option(flag_name(name), metavar=metavar, help=text, rich_help_panel=panel),
    ]
    for panel, flags in (("What to count", _WHAT), ("How the data is written", _HOW))
    for name, (metavar, text) in flags.items()
}


class FileOptions(NamedTuple):
    """What `files.inputs.open_files` needs. `mapping` is None if none of its flags was given."""

    mapping: FieldMapping | None
    encoding: str | None
    separator: str | None
    sheet: str | None


def _file_options(
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    **fields: Any,
) -> FileOptions:
    fields |= {name: tuple(value) for name, value in fields.items() if name in REPEATED}
    return FileOptions(FieldMapping(**fields) if fields else None, encoding, separator, sheet)


_OF_FILES = {"separator", "encoding", "sheet"}
with_topic_mapping = flag_group("mapping", {n: f for n, f in _FLAGS.items() if n not in _OF_FILES})
with_mapping = flag_group("file_options", _FLAGS, _file_options)
