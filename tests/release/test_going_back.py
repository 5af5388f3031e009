"""Version 0.1.0 itself opens what needs nothing newer, and refuses the rest with its message."""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import streamer
from tests.release.frozen import Frozen

READ = """
import json, sys, streamer
assert not hasattr(streamer.Beliefs, "recount"), "this is not the release"
def attempt(settings, export=None):
    try:
        with streamer.connect(**settings) as beliefs:
            if export:
                beliefs.feed(export)
            beliefs.define("late", prior=2)
            return beliefs.belief("late", "UA/JFK").counts
    except streamer.Conflict as error:
        return str(error)
print(json.dumps([attempt(*each) for each in json.loads(sys.argv[1])]))
"""

NEWER = {
    "nothing": lambda beliefs: None,
    "defined-amounts": lambda beliefs: beliefs.define("delay", kind="amount"),
    "observed-amounts": lambda beliefs: beliefs.observe("delay", amount=3),
    "experiment": lambda beliefs: beliefs.define(
        "e", experiment={"control": "a", "metrics": {"m": {}}}
    ),
}


@pytest.fixture
def by_the_release(tmp_path):
    package = Frozen(Path(__file__).with_name("0.1.0")).read("package.tar")
    with tarfile.open(fileobj=io.BytesIO(package)) as archive:
        for file in filter(tarfile.TarInfo.isfile, archive):
            (path := tmp_path / "release" / file.name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(file).read())

    def read(attempts):
        command = [sys.executable, "-c", READ, json.dumps(attempts)]
        env = os.environ | {"PYTHONPATH": str(tmp_path / "release")}
        return json.loads(subprocess.check_output(command, cwd=tmp_path, env=env))

    return read


def test_stores_exports_and_the_models_topic(
    by_the_release, kafka, redis_server, namespace, tmp_path
):
    attempts = {}
    for name, use in NEWER.items():
        sqlite = {"store": str(tmp_path / f"{name}.db")}
        redis = {"store": redis_server.url, "namespace": f"{namespace}-{name}"}
        export = str(tmp_path / f"{name}.jsonl")
        for settings in (sqlite, redis):
            with streamer.connect(**settings) as beliefs:
                beliefs.observe("late", {"carrier": "UA", "origin": "JFK"}, success=True)
                use(beliefs)
                beliefs.export(export)
        attempts[name] = [[sqlite], [redis], [{"store": f"{export}.db"}, export]]

    # A Redis that has been wiped learns of the newer model from the topic alone.
    piped = {"store": redis_server.url, "namespace": namespace, "kafka": kafka.address}
    with streamer.connect(**piped) as beliefs:
        beliefs.define("delay", kind="amount")
        beliefs.store._server.call("DEL", f"{{{namespace}}}:meta", f"{{{namespace}}}:models")
    attempts["topic"] = [[piped]]

    answers = by_the_release([attempt for each in attempts.values() for attempt in each])
    assert answers[:3] == [{"success": 1, "failure": 0}] * 3
    assert len(answers) == 13
    assert all("2, and this streamer reads up to" in refusal for refusal in answers[3:])
