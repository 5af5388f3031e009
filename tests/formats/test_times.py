"""A field's time is the one that was meant, or the refusal names the flag that settles it."""

import random
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest

from streamer.core.mappings import FieldMapping
from streamer.errors import BadObservation
from streamer.formats.blocks import attempt
from streamer.formats.values import as_text, count, seconds_of, to_value
from streamer.mapping.times import quick_seconds

HALF_PAST = datetime(2024, 6, 24, 12, 30, tzinfo=UTC).timestamp()
NEW_YORK, PARIS = {"timezone": "America/New_York"}, {"timezone": "Europe/Paris"}


def seconds(value, **spelling):
    return seconds_of(value, FieldMapping(**spelling))


@pytest.mark.parametrize(
    ("text", "spelling"),
    [
        ("2024-06-24 12:30:00.000000999 +0000 UTC", NEW_YORK),
        ("2024-06-24 14:30:00 +0200 CEST m=+0.001", {}),
        ("2024-06-24 15:30:00 +0300 +03", {}),
        ("Mon Jun 24 2024 14:30:00 GMT+0200 (Central European Summer Time)", {}),
        ("2024-06-24T14:30+02:00[Europe/Paris]", NEW_YORK),
        ("2024-06-24T14:30:00[Europe/Paris]", NEW_YORK),
        ("2024-06-24T12:30Z[UTC]", PARIS),
        ("2024-06-24 14:30:00 CEST", PARIS),
        ("24 Jun 2024 8:30 AM EDT", NEW_YORK),
        ("[24/Jun/2024:05:30:00 -0700]", PARIS),
        ("2024-06-24 12:30:00 UTC", NEW_YORK | {"time_format": "%Y-%m-%d %H:%M:%S %Z"}),
        ("2024-06-24 12:30 UTC", NEW_YORK | {"time_format": "%Y-%m-%d %H:%M UTC"}),
        ("20240624 1230Z", NEW_YORK | {"time_format": "%Y%m%d %H%MZ"}),
        ("Mon Jun 24 14:30:00 CEST 2024", PARIS | {"time_format": "%a %b %d %H:%M:%S %Z %Y"}),
        ("CST 24 Jun 2024 20:30 +0800", {"time_format": "%Z %d %b %Y %H:%M %z"}),
        ("2024-06-24 14:30 CET", PARIS | {"time_format": "%Y-%m-%d %H:%M CET"}),
    ],
)
def test_zones(text, spelling):
    assert seconds(text, **spelling) == HALF_PAST


def test_the_zones_name_tells_a_repeated_hour_apart():
    summer, winter = (seconds(f"2024-10-27 02:30 {name}", **PARIS) for name in ("CEST", "CET"))
    assert (summer, winter) == (seconds("2024-10-27T00:30Z"), seconds("2024-10-27T01:30Z"))


@pytest.mark.parametrize(
    ("text", "spelling", "cause"),
    [
        ("2024-06-24 14:30 CEST", {}, "--timezone"),
        ("2024-06-24 14:30 CET", PARIS, "was on CEST.*--timezone"),
        ("2024-06-24 14:30 CEST", NEW_YORK | {"time_format": "%Y-%m-%d %H:%M %Z"}, "--timezone"),
        ("2024-06-24 14:30 CET+1", PARIS, "not a time"),
        ("2024-06-24T14:30[Europe/Nowhere]", {}, "not a time"),
        ("2024-06-24T14:30[Europe]", {}, "not a time"),
        ("2024-06-24T14:30[/etc]", {}, "not a time"),
        ("2024-06-24T14:30:61Z", {}, "not a time"),
        ("Jun 24 12:30:00", {"time_format": "%b %d %H:%M:%S"}, "no year.*--time-format"),
        ("12:30 %Y", {"time_format": "%H:%M %%Y"}, "no year.*--time-format"),
    ],
)
def test_refusals(text, spelling, cause):
    with pytest.raises(BadObservation, match=cause):
        seconds(text, **spelling)


def test_times_that_are_only_compared_need_no_year():
    clock = FieldMapping(time_format="%H:%M")
    assert seconds_of("10:00", clock, False) - seconds_of("9:00", clock, False) == 3600


def test_a_leap_second_stays_in_its_day():
    last = seconds("2016-12-31T23:59:59Z")
    assert seconds("2016-12-31T23:59:60Z") == seconds("1 Jan 2017 05:29:60 +0530") == last


@pytest.mark.parametrize(
    "text",
    [
        *("19898", "45467", "45467.5", "2024", "2024.06", "202406", "202426", "081109", "240624"),
        *("311224", "2024176", "24062024", "06242024", "20241301", "2024062412", "240624123000"),
    ],
)
def test_a_number_that_may_be_a_date_is_refused_as_text_and_in_json(text):
    for value in text, float(text):
        with pytest.raises(BadObservation, match="--time-format"):
            seconds(value)
        assert quick_seconds([value], UTC)[1].all()
        assert seconds(value, time_format="unix") in (float(text), float(text) / 1000)


@pytest.mark.parametrize("text", ["2024", "202406", "2024176", "24062024", "2024062412"])
def test_the_pattern_that_a_refusal_offers_reads_the_date(text):
    with pytest.raises(BadObservation) as refusal:
        seconds(text)
    pattern = str(refusal.value).split("'")[1]
    assert datetime.fromtimestamp(seconds(text, time_format=pattern), UTC).year == 2024


@pytest.mark.parametrize("n", [0, 60, 3600, 86_400, 999_999_999])
def test_other_numbers_are_unix_seconds(n):
    assert seconds(n) == seconds(str(n)) == n


@pytest.mark.parametrize("per_second", [1, 10**3, 10**6, 10**9])
def test_every_unit_is_read_a_column_at_a_time_and_never_rounded_up(per_second):
    last = (int(HALF_PAST) + 1) * per_second - 1
    expected = HALF_PAST + 1 - 1 / min(per_second, 10**6)
    found, is_odd = quick_seconds([last, str(last), None], UTC)
    assert found[:2].tolist() == [seconds(last), seconds(str(last))] == [expected] * 2
    assert is_odd.tolist() == [False, False, True]


@pytest.mark.parametrize("size", [500, 501, 5_000])
@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ("2024-06-24T12:30:00Z", "2024-02-30T12:30:00Z"),
        ("2024-06-24T12:30:00Z", "2016-12-31T23:59:60Z"),
        ("2024-06-24 12:30:00", "0000-00-00 00:00:00"),
        ("24/Jun/2024:05:30:00 -0700", "31/Jun/2024:05:30:00 -0700"),
    ],
)
def test_a_time_that_numpy_refuses_costs_only_itself_in_a_long_column(usual, odd, size):
    column = [usual] * size
    column[400] = odd
    found, is_odd = quick_seconds(column, UTC)
    assert (set(found[~is_odd]), is_odd.nonzero()[0].tolist()) == ({HALF_PAST}, [400])


def test_datetimes_and_apaches_times_are_read_a_column_at_a_time():
    naive, east = datetime(2024, 6, 24, 12, 30), timezone(timedelta(hours=2))
    aware = datetime(2024, 6, 24, 14, 30, tzinfo=east)
    for column in [naive], [aware], [naive, aware], ["24/Jun/2024:05:30:00 -0700"]:
        found, is_odd = quick_seconds(column, UTC)
        assert (set(found), is_odd.any()) == ({HALF_PAST}, False)


@pytest.mark.parametrize(
    ("thing", "text"),
    [
        (date(2024, 6, 24), "2024-06-24"),
        (time(12, 30), "12:30:00"),
        (UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        (Decimal("9.90"), "9.90"),
        (Decimal("1E+3"), "1000"),
        (Decimal("0E-8"), "0.00000000"),
        (Decimal("1E+999999"), "1E+999999"),
        (Decimal("12345678901234567890.1"), "12345678901234567890.1"),
        (Decimal("NaN"), ""),
        ("Köln".encode(), "Köln"),
        (bytearray(b"a"), "a"),
        (b"\xff\x00", "/wA="),
    ],
)
def test_typed_values_are_spelled_as_in_a_text_file(thing, text):
    assert as_text(to_value(thing)) == text


def test_a_decimals_point_is_never_taken_for_thousands():
    assert count(to_value(Decimal("2.000")), None) == count(to_value(Decimal("2.000")), ",") == 2


def test_any_digits_in_the_shape_of_a_time_are_read_as_python_reads_them_or_left_to_it():
    rng = random.Random(0)
    limits = [(1700, 2300), (0, 14), (0, 33), (0, 25), (0, 61), (0, 61), (0, 10**9)]
    parts = [tuple(rng.randrange(*each) for each in limits) for _ in range(5_000)]
    texts = ["{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:09}".format(*each) for each in parts]
    texts = [text[: rng.choice([10, 16, 19, 21, 23, 26, 29])] for text in texts]
    moments, _ = attempt(datetime.fromisoformat, texts, (ValueError,))
    found, is_odd = quick_seconds(texts, UTC)
    for moment, seconds, odd in zip(moments, found, is_odd, strict=True):
        if odd:
            assert moment is None or not 1900 < moment.year < 2100
        else:
            assert seconds == moment.replace(tzinfo=UTC).timestamp()


def test_days_since_1970_are_read_with_the_flag_that_their_refusal_names():
    with pytest.raises(BadObservation, match="--time-format days"):
        seconds(19898)
    assert seconds("19898.5", time_format="days") == HALF_PAST - 1_800
    assert FieldMapping(time_format="days").format == 2


@pytest.mark.parametrize("time_format", [None, "unix", "days", "excel"])
def test_a_yes_or_no_is_no_time(time_format):
    with pytest.raises(BadObservation, match="is not a time"):
        seconds(True, time_format=time_format)
