"""An old models file at a worker's start undoes nothing."""

import logging
from contextlib import closing

import pytest
import redis

from streamer.core.models import Entry
from streamer.core.revisions import MAX_NOTES
from streamer.counting import defining
from streamer.files.models_file import read_models_file
from streamer.kafka.cluster import Cluster
from streamer.kafka.publisher import Publisher
from streamer.worker.applying import apply_models_file

OLD = """
[models.mapped]
topic = "{topic}"
success = "status >= 500"
where = ["a == 1", "b == 2"]
[models.tuned]
kind = "coin"
prior = [1, 9]
step = "1h"
[models.gone]
kind = "coin"
[models.die]
categories = ["a", "b"]
"""
RESPELLED = """
[models.die]  # with a comment
categories = ["a", "b"]
[models.extra]
kind = "coin"
[models.gone]
kind = "coin"
[models.tuned]
step = "60m"
prior = "1,9"
kind = "coin"
[models.mapped]
where = ["b == 2", "a == 1"]
success = "status >= 500"
topic = "{topic}"
"""


@pytest.fixture
def file(tmp_path, namespace):
    def write(text):
        (tmp_path / "models.toml").write_text(text.format(topic=f"{namespace}-requests"))
        return tmp_path / "models.toml"

    return write


@pytest.fixture
def start(piped, file):
    """What a worker does with its file, without the process."""
    with closing(Cluster(piped.settings)) as cluster, closing(Publisher(cluster)) as publisher:
        yield lambda text: apply_models_file(
            piped.store, cluster, publisher, read_models_file(file(text))
        )


def definitions(client):
    return client.store.catalog().models


def test_an_old_file_undoes_nothing_even_after_a_rebuild(
    piped, start, file, spawn, stack_env, redis_server, namespace, caplog
):
    caplog.set_level(logging.INFO, "streamer")
    start(OLD)
    first = definitions(piped)
    start(OLD.replace("500", "400"))
    piped.define("tuned", prior=5)
    piped.define("die", categories=["a", "b", "c"], prior=[1, 2, 3])
    piped.delete("gone")
    later = definitions(piped)
    assert later["mapped"].source.success == "status >= 400"
    assert 'model "mapped": success from "status >= 500" to "status >= 400"' in caplog.text
    assert 'model "tuned": prior from {"success":1.0,"failure":9.0} to 5.0' in caplog.text
    assert 'deleted the model "gone"' in caplog.text

    with redis.from_url(redis_server.url) as server:
        server.delete(*server.scan_iter(f"{{{namespace}}}:*", 10_000))
    worker = spawn("worker", "--models", file(RESPELLED), env=stack_env)
    worker.wait_for_log("counting from", 60)
    now = definitions(piped)
    assert now.pop("extra") and now == later
    for name in first:
        assert f'passing over "{name}"' in worker.logs
    assert "streamer define --file" in worker.logs

    piped.observe("gone", category="afresh")
    piped.flush(wait=True)
    start(OLD)
    assert piped.model("gone").kind == "category"
    assert piped.store.catalog().entries["gone"].past
    piped.delete("gone")
    worker.wait_for_log('deleted the model "gone"')

    piped.define("die", prior=1)
    piped.define_all(read_models_file(file(OLD)))  # a rollback on purpose
    start(OLD.replace("500", "400"))
    assert first.items() <= definitions(piped).items()


def test_many_changes_neither_grow_an_entry_nor_make_a_file_new_again(piped, start):
    start(OLD)
    for n in range(MAX_NOTES + 5):
        defining.define(piped.store, {"tuned": {"prior": n + 2}})
    start(OLD)
    assert definitions(piped)["tuned"].prior == MAX_NOTES + 6
    assert len(piped.store.catalog().entries["tuned"].past) == MAX_NOTES


def test_changes_by_a_version_that_kept_no_notes(piped, start, file):
    def strip_notes(revisions_later):
        catalog = piped.store.catalog()
        bare = [
            Entry(e.name, e.model, e.revision + revisions_later, e.generation, e.starts)
            for e in catalog.entries.values()
        ]
        piped.store.put(bare, catalog.stamp)
        piped.define_all({})  # which reconciles the store and the topic

    piped.define_all(read_models_file(file(OLD)))
    piped.define_all(read_models_file(file(OLD.replace("500", "400"))))
    piped.delete("gone")
    later = piped.store.catalog().entries
    strip_notes(0)  # as when such a version rebuilds Redis
    assert piped.store.catalog().entries == later

    strip_notes(1)
    start(OLD)
    assert definitions(piped) == {name: e.model for name, e in later.items() if e.model}
    start(OLD.replace("500", "300"))
    assert definitions(piped)["mapped"].source.success == "status >= 300"


def test_an_old_file_undoes_no_rule_even_after_a_rebuild(piped, start, redis_server, namespace):
    rules = "".join(f'[alerts.{name}]\nmodel = "tuned"\nabove = 0.1\n' for name in "abc")
    start(OLD + rules)
    piped.define_rule("a", above=0.2)
    piped.delete_rule("b")
    piped.define("other", kind="coin", step="1h")
    piped.define_rule("c", model="other", above=0.3)
    later = piped.rules()
    assert [(rule.name, rule.above) for rule in later] == [("a", 0.2), ("c", 0.3)]

    with redis.from_url(redis_server.url) as server:
        server.delete(*server.scan_iter(f"{{{namespace}}}:*", 10_000))
    piped.define("extra", kind="coin")  # which restores the definitions, as a worker would
    for old in (OLD + rules, RESPELLED + rules, OLD):
        start(old)
        assert piped.rules() == later
    start(OLD + rules + '[alerts.d]\nmodel = "tuned"\nsilent = "2h"\n')  # each table for itself
    assert piped.rules()[:2] == later and piped.rules()[2].name == "d"
    piped.delete_rule("d")
    start('[alerts.d]\nmodel = "tuned"\nsilent = "120m"\n')
    assert piped.rules() == later
    start(OLD + rules.replace("0.1", "0.5"))
    assert [(rule.model, rule.above) for rule in piped.rules()] == [("tuned", 0.5)] * 3
    piped.delete("tuned")
    start(OLD + rules.replace("0.1", "0.6"))
    assert piped.rules() == []
