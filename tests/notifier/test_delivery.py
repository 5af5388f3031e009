"""Watchers and couriers on real stores, turned by hand, and then the whole notifier."""

import threading
from contextlib import contextmanager, suppress

import pytest
import redis

import streamer
from scripts.servers import Redis
from streamer.cli.notify import _lines
from streamer.core.observations import Observation
from streamer.errors import Unavailable
from streamer.notifier.announcing import Timing
from streamer.notifier.courier import Courier
from streamer.notifier.looking import Look, Seen
from streamer.notifier.notifier import Notifier
from streamer.notifier.watcher import Watcher
from streamer.notifier.webhook import Webhook
from streamer.store import journal
from tests.support import ROOT, needed, wait_for

AT_ONCE = Timing(every=0.02, gather=0, resolve_after=0, cannot_tell_after=0)


class Killed(BaseException):
    pass


class ByHand:
    """One notifier's parts. A new one on the same store is a restart, or a second notifier."""

    def __init__(self, store, receiver, timing=AT_ONCE):
        self.keys, self.meanwhile = (), lambda: None
        self.webhook = Webhook(receiver.url, "n")
        self.watcher = Watcher(store, self._look, ["webhook"], timing)
        self.courier = Courier(store, self.webhook, lambda: self.watcher.unstored)

    def _look(self, _):
        self.meanwhile()
        return Look({"r": Seen("m", dict.fromkeys(self.keys, "why"), set())}, {})

    def sees(self, *keys):
        self.keys = keys
        self.watcher.turn()
        return self

    def delivers(self):
        while self.courier.turn():
            pass


@pytest.fixture
def skip_ahead(beliefs, monkeypatch):
    def skip(seconds):
        now = beliefs.store.now
        monkeypatch.setattr(beliefs.store, "now", lambda: now() + seconds)

    return skip


def statuses(receiver):
    return [message["status"] for message in receiver.accepted]


def ids(receiver):
    return [request.headers["Idempotency-Key"] for request in receiver.requests]


def test_notices_outlast_restarts_and_a_receiver_that_is_down(beliefs, receiver, skip_ahead):
    def restarted():
        return ByHand(beliefs.store, receiver)

    receiver.replies += [(503, {}), (429, {"Retry-After": "600"})]
    restarted().sees("a")
    restarted().sees("a").sees()
    for tries, seconds in [(1, 300), (2, 300), (2, 301)]:
        with pytest.raises(Unavailable, match="answered"):
            restarted().delivers()
        assert len(receiver.requests) == tries
        skip_ahead(seconds)
    waiting = beliefs.notices().destinations["webhook"]
    assert (waiting.waiting, waiting.problem) == (2, "the webhook answered 429")

    restarted().sees().delivers()
    restarted().sees().delivers()
    resolved, fired = beliefs.notices().notices
    assert ids(receiver) == [fired.id] * 3 + [resolved.id]
    assert statuses(receiver) == ["firing", "resolved"]
    assert beliefs.notices().destinations["webhook"].waiting == 0


def test_another_notifier_waits_for_one_that_is_sending_until_that_seems_dead(
    beliefs, receiver, skip_ahead
):
    one, other = ByHand(beliefs.store, receiver), ByHand(beliefs.store, receiver)
    send = one.webhook.send

    def send_and_die(notice):
        send(notice)
        raise Killed

    one.webhook.send = send_and_die
    with suppress(Killed):
        one.sees("a").delivers()
    other.sees("a").delivers()
    assert len(receiver.requests) == 1
    skip_ahead(21)
    other.delivers()
    assert ids(receiver) == [beliefs.notices().notices[0].id] * 2


def test_of_two_that_look_at_once_only_one_announces(beliefs, receiver):
    one, other = ByHand(beliefs.store, receiver), ByHand(beliefs.store, receiver)
    one.meanwhile = lambda: other.sees("a")
    one.sees("a", "b").sees("a", "b")
    assert [notice.keys for notice in beliefs.notices().notices] == [["b"], ["a"]]
    one.delivers(), other.delivers()
    assert len(set(ids(receiver))) == len(receiver.requests) == 2


def test_the_journal_is_bounded_and_a_destination_learns_what_it_missed(
    beliefs, receiver, monkeypatch
):
    monkeypatch.setattr(journal, "MAX_NOTICES", 4)
    notifier = ByHand(beliefs.store, receiver)
    for key in "abcde":
        notifier.sees(key).sees()
    kept = beliefs.store.journal([f"notice:{n}" for n in range(1, 12)])
    assert [n for n, text in enumerate(kept, 1) if text] == [7, 8, 9, 10]
    notifier.delivers()
    assert ["6 earlier messages" in m["text"] for m in receiver.accepted] == [True] + [False] * 3
    answer = beliefs.notices(limit=3)
    assert (answer.total, [n.keys for n in answer.notices]) == (10, [["e"], ["e"], ["d"]])
    assert beliefs.notices(rule="other").notices == []


def test_a_new_destination_is_not_sent_the_past(beliefs, receiver):
    Watcher(
        beliefs.store, lambda _: Look({"r": Seen("m", {"a": ""}, set())}, {}), [], AT_ONCE
    ).turn()
    ByHand(beliefs.store, receiver).sees().delivers()
    assert statuses(receiver) == ["resolved"]


@pytest.fixture
def own_redis():
    with needed(), Redis() as server:
        yield server


def test_a_store_that_is_away_is_announced_without_it(own_redis, receiver):
    with streamer.connect(store=own_redis.url) as beliefs:
        both = [ByHand(beliefs.store, receiver).sees("a") for _ in range(2)]
        both[0].delivers()
        own_redis.stop()
        for notifier in both * 2:
            with pytest.raises(Unavailable):
                notifier.sees()
            with pytest.raises(Unavailable):
                notifier.delivers()
        assert statuses(receiver) == ["firing", "cannot_tell", "cannot_tell"]
        assert own_redis.address in receiver.accepted[1]["text"]

        own_redis.start()
        for notifier in both:
            notifier.sees().delivers()
        assert statuses(receiver)[3:] == ["can_tell", "resolved"]
        kept = [notice.id for notice in reversed(beliefs.notices().notices)]
        assert kept == list(dict.fromkeys(ids(receiver))) and len(kept) == 4


def test_it_works_on_a_full_redis_with_the_documented_acl_and_after_a_loss(own_redis, receiver):
    acl = (ROOT / "docs/operations.md").read_text().partition("ACL SETUSER")[2].partition("```")[0]
    with redis.Redis.from_url(own_redis.url) as admin:
        admin.execute_command("ACL", "SETUSER", *acl.split())
        admin.config_set("maxmemory", 1)
        with streamer.connect(store=own_redis.url.replace("//", "//streamer:PASSWORD@")) as beliefs:
            notifier = ByHand(beliefs.store, receiver)
            notifier.sees("a").delivers()
            admin.flushall()
            notifier.sees().delivers()
    assert statuses(receiver) == ["firing", "resolved"]


def test_what_waited_when_the_store_was_wiped_is_still_sent(own_redis, receiver):
    with streamer.connect(store=own_redis.url) as beliefs, redis.from_url(own_redis.url) as admin:
        notifier = ByHand(beliefs.store, receiver)
        notifier.sees("a").delivers()
        notifier.sees("b")
        made = [notice.id for notice in reversed(beliefs.notices().notices)]
        for _ in range(2):
            admin.flushall()
            notifier.sees("b")
        notifier.sees("b").delivers()
    assert ids(receiver) == made and len(made) == 3


def test_the_log_and_the_table_say_which_keys_or_why(beliefs, receiver, caplog):
    caplog.set_level("INFO")
    notifier = ByHand(beliefs.store, receiver).sees("a\x1b", "b" * 900, "c", "d")
    Watcher(beliefs.store, lambda _: Look({}, {"r": "no worker"}), [], AT_ONCE).turn()
    notifier.delivers()
    table = "\n".join(map(str, next(_lines(beliefs.notices())).columns[2].cells))
    for text in caplog.text, table:
        assert f"a\\x1b, {'b' * 39}…, c, …" in text and "no worker" in text


@contextmanager
def running(notifier):
    thread = threading.Thread(target=notifier.run)
    thread.start()
    try:
        yield notifier
    finally:
        notifier.stopping.set()
        thread.join()


def test_a_destination_that_hangs_holds_up_nothing_else(beliefs, receiver):
    class Hanging:
        name, released = "kafka", threading.Event()

        def send(self, _):
            self.released.wait(30)
            raise Unavailable("no broker")

    def each_key_has(successes, trials):
        keys = map(str, range(1000))
        beliefs.write(
            [[Observation("errors", k, successes=successes, trials=trials) for k in keys]]
        )

    beliefs.define("errors", kind="coin", step="1m")
    beliefs.define_rule("high", model="errors", above=0.1, window="5m")
    destinations = [Hanging(), Webhook(receiver.url, "n")]
    with running(Notifier(beliefs.store, destinations, AT_ONCE)) as notifier:
        wait_for(lambda: not notifier.why_unready())
        each_key_has(50, 50)
        wait_for(lambda: receiver.accepted)
        each_key_has(0, 9999)
        wait_for(lambda: statuses(receiver) == ["firing", "resolved"])
        assert all("1,000 keys" in message["text"] for message in receiver.accepted)
        assert beliefs.notices().destinations["kafka"].waiting == 2
        assert not notifier.why_unhealthy()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("streamer.notifier.notifier._STUCK_AFTER", 0)
            assert "is stuck" in notifier.why_unhealthy()
        Hanging.released.set()
        wait_for(lambda: notifier.why_unready() == "no broker")
