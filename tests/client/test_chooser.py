import gc
import math
import random
import signal
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from os import kill

import pytest

import streamer
from scripts.servers import Redis
from streamer import BadRequest, Conflict, Unavailable
from streamer.client.policy import Policy
from streamer.store.changes import Mark
from tests.support import needed, wait_for
from tests.support.decisions import fill


@pytest.fixture
def embedded(tmp_path):
    with streamer.connect(store=tmp_path / "streamer.db") as client:
        yield client


def logged(chooser, draws=300):
    picks = [chooser.choose() for _ in range(draws)]
    return {k: p for pick in picks for k, p in zip(pick.choices, pick.probabilities, strict=True)}


def readers():
    return {thread for thread in threading.enumerate() if thread.name == "streamer-chooser"}


@pytest.mark.parametrize("chances", [[0.7, 0.3, 0], [1, 0.6, 0.3, 0.1], [0.9, 0.9, 0.9, 0.3]])
def test_keys_come_as_often_as_is_logged_and_never_twice(chances):
    rng, pick = random.Random(0), round(sum(chances))
    policy, seen = Policy(dict(zip("abcd", chances, strict=False)), pick, rng), Counter()
    for _ in range(20_000):
        drawn = policy.draw(rng)
        assert len(set(drawn.choices)) == pick
        seen.update(zip(drawn.choices, drawn.probabilities, strict=True))
    assert [n / 20_000 for n in seen.values()] == pytest.approx([p for _, p in seen], abs=0.012)


def test_it_starts_before_the_model_and_follows_it(beliefs):
    chooser = beliefs.chooser("m", ["a", "b"], every=0.01, seed=0)
    assert logged(chooser) == {"a": 0.5, "b": 0.5}
    wait_for(lambda: chooser.age < math.inf)
    fill(beliefs, a=(1, 1), b=(0, 1))
    wait_for(lambda: logged(chooser) == pytest.approx({"a": 5 / 6, "b": 1 / 6}))
    beliefs.delete("m")
    wait_for(lambda: logged(chooser) == {"a": 0.5, "b": 0.5})
    assert chooser.error is None


def test_it_takes_the_options_of_choose_and_amounts(embedded):
    fill(embedded, a={"x": 1, "y": 3}, b={"x": 2, "y": 2}, c={"x": 3, "y": 1})
    embedded.feed(model="ms", key=["slow", "quick"] * 500, amount=[90, 10] * 500)
    options = {"category": "x", "lower_is_better": True, "prior": 3, "pick": 2}
    chooser = embedded.chooser("m", seed=0, **options)
    chooser.refresh()
    asked = embedded.choose("m", list("abc"), **options)
    assert logged(chooser) == pytest.approx({key.key: key.probability for key in asked.keys})
    chooser = embedded.chooser("ms", quantile=0.9, lower_is_better=True)
    chooser.refresh()
    assert logged(chooser) == {"quick": 1}


def test_it_chooses_within_a_segment(embedded):
    embedded.define("m", kind="coin", dimensions=["arm", "country"])
    fill(embedded, **{"a/fr": (1, 1), "b/fr": (0, 1), "b/de": (90, 90)})
    embedded.flush()
    chooser = embedded.chooser("m", ["a", "b"], only="country=fr", group_by="arm", seed=0)
    chooser.refresh()
    assert logged(chooser) == pytest.approx({"a": 5 / 6, "b": 1 / 6})


def test_with_no_keys_named_it_needs_a_read(embedded):
    chooser = embedded.chooser("m", every=0.01)
    wait_for(lambda: chooser.error)
    with pytest.raises(Conflict, match='no model "m"'):
        chooser.choose()
    fill(embedded, a=(1, 1))
    wait_for(lambda: not chooser.error)
    assert chooser.choose() == streamer.Pick("a", 1, ["a"], [1])


def test_it_goes_on_through_an_outage_and_says_how_old_it_is(caplog):
    with needed(), Redis() as server, streamer.connect(store=server.url) as beliefs:
        fill(beliefs, a=(1, 1), b=(0, 1))
        beliefs.flush()
        chooser = beliefs.chooser("m", ["a", "b"], every=0.01, seed=0)
        chooser.refresh()
        server.stop()
        wait_for(lambda: chooser.age > 0.3 and isinstance(chooser.error, Unavailable))
        assert logged(chooser) == pytest.approx({"a": 5 / 6, "b": 1 / 6})
        assert [record.levelname for record in caplog.records] == ["WARNING"]
        with pytest.raises(Unavailable):
            chooser.refresh()
        chooser.set_keys(["b", "c"])
        assert logged(chooser) == pytest.approx({"b": 6 / 11, "c": 5 / 11})
        born_in_it = beliefs.chooser("m", ["a", "b"], seed=0)
        assert (logged(born_in_it), born_in_it.age) == ({"a": 0.5, "b": 0.5}, math.inf)
        server.start()
        wait_for(lambda: logged(chooser) == pytest.approx({"b": 1 / 3, "c": 2 / 3}))
        wait_for(lambda: chooser.error is None and chooser.age < 0.3)


@pytest.mark.parametrize("prior", ["fitted", "total:2", "1,20", [1, 20], "success=1,failure=20"])
def test_it_takes_every_prior_of_a_question(embedded, prior):
    fill(embedded, a=(3, 10), b=(2, 10))
    asked = embedded.choose("m", ["a", "b"], prior=prior)
    chooser = embedded.chooser("m", prior=prior, seed=0)
    chooser.refresh()
    assert logged(chooser) == pytest.approx({key.key: key.probability for key in asked.keys})


def test_its_age_includes_how_far_the_workers_are_behind():
    with needed(), Redis() as server, streamer.connect(store=server.url) as beliefs:
        beliefs.define("m", kind="coin")
        store = beliefs.store
        store.note_counted(store.catalog().stamp, [(None, Mark(store.now() - 3_600, {}))])
        chooser = beliefs.chooser("m", ["a", "b"])
        chooser.refresh()
        assert chooser.age == pytest.approx(3_600, abs=60)


def test_nothing_waits_for_a_redis_that_hangs():
    with needed(), Redis() as server, streamer.connect(store=server.url) as beliefs:
        kill(server.pid, signal.SIGSTOP)
        try:
            before = readers()
            chooser = beliefs.chooser("m", ["a", "b"])
            [reader] = readers() - before
            wait_for(chooser._reading.working.locked)
            chooser.set_keys(["c"])
            assert chooser.choose().key == "c"
            beliefs.close()
            assert (reader.is_alive(), chooser.error) == (True, None)  # still in its first read
        finally:
            kill(server.pid, signal.SIGCONT)
        wait_for(lambda: not reader.is_alive())


def test_threads_never_get_a_retired_key(embedded):
    fill(embedded, **{f"k{n}": (n, 100) for n in range(60)})
    embedded.flush()
    chooser, limit = embedded.chooser("m", pick=3, every=0.01), 60
    chooser.refresh()

    def choose():
        while (below := limit) > 3:
            pick = chooser.choose()
            assert len(set(pick.choices)) == 3
            assert all(int(key[1:]) < below for key in pick.choices)

    with ThreadPoolExecutor(2) as pool:
        running = [pool.submit(choose) for _ in range(2)]
        try:
            for fewer in range(59, 2, -4):
                chooser.set_keys([f"k{n}" for n in range(fewer)])
                limit = fewer
        finally:
            limit = 0
    assert [each.result() for each in running] == [None, None]


@pytest.mark.parametrize("how", ["itself", "its client", "dropped"])
def test_its_thread_ends(embedded, how):
    before = readers()
    chooser = embedded.chooser("m", ["a"], every="1h")
    [reader] = readers() - before
    if how == "dropped":
        del chooser
        gc.collect()
    else:
        (chooser if how == "itself" else embedded).close()
        with pytest.raises(Conflict, match="closed"):
            chooser.choose()
    wait_for(lambda: not reader.is_alive())


@pytest.mark.parametrize(
    "options",
    [
        {"keys": "ab"},
        {"keys": ["a", "a"]},
        {"keys": ["a"], "pick": 2},
        {"draws": 2},
        {"every": 0},
        {"every": "soon"},
        {"half_life": "1 dya"},
        {"lower": True},
        {"prior": "fited"},
        {"prior": "total:0"},
        {"prior": "1,-20"},
        {"model": "a b"},
    ],
)
def test_a_slip_is_refused_at_once(embedded, options):
    with pytest.raises(BadRequest):
        embedded.chooser(**{"model": "m"} | options)


FORKING = """
import os, sys, time, streamer

class Watch:
    def find_spec(self, name, *_):
        import threading
        assert name != "numpy" or threading.current_thread() is not threading.main_thread()

sys.meta_path.insert(0, Watch())
chooser = streamer.connect(store=sys.argv[1], namespace=sys.argv[2]).chooser(
    "m", ["a", "b"], every=0.01, seed=0
)
for _ in range(2):  # the first fork comes while the thread is importing NumPy
    if not os.fork():
        choices, born = "".join(chooser.choose().key for _ in range(200)), time.monotonic()
        while time.monotonic() - chooser.age < born:
            time.sleep(0.01)
        os.write(1, f"{choices} {chooser.choose().probability:.3f}\\n".encode())
        os._exit(0)
os.wait(), os.wait()
"""


def test_forked_children_read_and_draw_for_themselves(beliefs, store_url, namespace):
    fill(beliefs, a=(1, 1), b=(0, 1))
    beliefs.flush()
    command = [sys.executable, "-W", "ignore", "-c", FORKING, store_url, namespace]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    (one, p), (other, q) = map(str.split, done.stdout.splitlines())
    assert one != other
    assert {p, q} <= {"0.833", "0.167"}
