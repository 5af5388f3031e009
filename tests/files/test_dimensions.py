"""A feed with several key fields names its model's dimensions."""

import pytest

import streamer
from streamer import BadObservation

ROWS = [{"carrier": "UA", "origin": "JFK", "from": "JFK", "both": "UA/JFK", "late": True}]


def feed(beliefs, *key, **options):
    return beliefs.feed(ROWS, "m", key=list(key), success="late", **options)


def test_only_a_write_with_several_fields_names_them(beliefs):
    feed(beliefs, "both")
    feed(beliefs, "carrier", "origin", dry_run=True)
    feed(beliefs, "carrier", "origin", where="carrier == AA")
    with pytest.raises(BadObservation):
        beliefs.feed(ROWS, "m", key=["carrier", "origin"], success="from")
    assert beliefs.model("m").dimensions is None
    assert feed(beliefs, "carrier", "origin").warnings == []
    assert beliefs.model("m").dimensions == ["carrier", "origin"]


def test_fields_that_cannot_be_dimensions_do_not_fail_the_feed(beliefs):
    assert feed(beliefs, "carrier", "carrier").counted == 1
    assert beliefs.model("m").dimensions is None


@pytest.mark.parametrize(
    ("fields", "key", "warns"),
    [
        (["carrier", "from"], "UA/JFK", False),
        (["both"], "UA/JFK", False),
        (["origin", "carrier"], "JFK/UA", True),
        (["from", "carrier"], "JFK/UA", True),
        (["carrier", "origin", "from"], "UA/JFK/JFK", True),
        (["carrier"], "UA", True),
        ([], "default", True),
    ],
)
def test_fields_that_do_not_fit_count_as_given_with_a_warning(beliefs, fields, key, warns):
    beliefs.define("m", kind="coin", dimensions=["carrier", "origin"])
    for dry_run in (True, False):
        warnings = feed(beliefs, *fields, dry_run=dry_run).warnings
        assert ["are carrier/origin" in warning for warning in warnings] == [True] * warns
    assert beliefs.belief("m", key).observations == 1
    assert beliefs.model("m").dimensions == ["carrier", "origin"]


def test_through_kafka_they_are_named_if_the_store_is_known(
    kafka, redis_server, namespace, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with streamer.connect(kafka=kafka.address, namespace=namespace) as blind:
        assert feed(blind, "origin", "carrier").counted == 1
    with streamer.connect(
        kafka=kafka.address, store=redis_server.url, namespace=namespace
    ) as knows:
        feed(knows, "carrier", "origin")
        model = knows.model("m")
    assert (model.kind, model.dimensions) == ("coin", ["carrier", "origin"])
