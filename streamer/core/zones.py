"""The zone that a time names. CST means several, so such a name needs the place to be given."""

from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from streamer.errors import BadObservation

UTC_NAMES = ("Z", "UT", "UTC", "GMT")


class UnclearTime(BadObservation):
    """A time with several meanings. The `remedy` is for a file, which has flags to choose one."""

    def __init__(self, doubt: str, remedy: str) -> None:
        super().__init__(f"{doubt}; {remedy}", "ambiguous")
        self.doubt = doubt


def in_abbreviated_zone(local: datetime, name: str, zone: tzinfo) -> datetime:
    """`name` is one for UTC, or what the clocks of `zone` are called at that time.

    It also tells the two halves of a repeated hour apart.
    """
    name = name.upper()
    if name in UTC_NAMES:
        return local.replace(tzinfo=UTC)
    moments = [local.replace(tzinfo=zone, fold=fold) for fold in (0, 1)]
    for moment in moments:
        if (moment.tzname() or "").upper() == name:
            return moment
    if zone is UTC:
        raise UnclearTime(
            f"names its zone {name}, and such names mean different zones in different places",
            "name the place, like --timezone Europe/Paris",
        )
    raise UnclearTime(
        f"names its zone {name}, but {zone} was on {moments[0].tzname()} then",
        f"check --timezone or, to ignore the name, write {name} into a --time-format",
    )


def in_named_zone(local: datetime, name: str) -> datetime:
    """`name` is like Europe/Paris. Raises ValueError if there is no such zone."""
    try:
        return local.replace(tzinfo=ZoneInfo(name))
    except (KeyError, OSError):
        raise ValueError(name) from None
