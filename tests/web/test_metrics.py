from prometheus_client.parser import text_string_to_metric_families

from streamer.web.metrics import Traffic, exposition


def samples(traffic):
    families = text_string_to_metric_families(exposition(traffic, None).decode())
    return [s for family in families for s in family.samples if s.name.startswith("streamer_http")]


def test_each_app_has_its_own_series_and_no_others():
    busy, idle = Traffic(), Traffic()
    busy.record("/a", "BREW", 405, 0.02)
    found = samples(busy)
    assert {s.name.removeprefix("streamer_http_") for s in found} == {
        "requests_total",
        "observations_total",
        *(f"request_seconds_{part}" for part in ("bucket", "count", "sum")),
    }
    assert found[0].labels == {"route": "/a", "method": "other", "status": "405"}
    buckets = {s.labels["le"]: s.value for s in found if "le" in s.labels}
    assert (buckets["0.01"], buckets["0.02"], buckets["+Inf"]) == (0, 1, 1)
    assert [s.value for s in samples(idle)] == [0]
