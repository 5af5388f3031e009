"""What the query agent does with a record: a question in plain JSON in, an answer out."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec

from streamer.errors import BadRequest, StreamerError, Unavailable
from streamer.kafka.batches import Batch, Slice
from streamer.kafka.publisher import Outgoing, Publisher
from streamer.queries.registry import ask
from streamer.store.protocol import Store

log = logging.getLogger(__name__)

_TOO_OLD = 60
_LONGEST = 2 << 20
_AT_A_TIME = 100


def answer_all(
    batches: Sequence[Batch], now: float, store: Store, publisher: Publisher, answers: str
) -> int:
    """Answer the questions that are not too old, and return how many answers Kafka took."""
    delivered = 0
    for batch in batches:
        for piece in batch.slices(batch.start, _LONGEST):
            for offset, error, _ in piece.refusals:
                log.warning("%s, offset %d, gets no answer: %s", batch.partition, offset, error)
            values = _fresh(piece, now)
            for at in range(0, len(values), _AT_A_TIME):
                some = values[at : at + _AT_A_TIME]
                replies = (_reply(v, store, answers, publisher.destinations.room) for v in some)
                delivered += _send(replies, publisher)
    return delivered


def _fresh(piece: Slice, now: float) -> list[bytes]:
    """A record with no timestamp may be new, so it is answered."""
    values, ages = [], []
    for record in piece.records:
        if record.timestamp >= 0 and (age := now - record.timestamp / 1000) > _TOO_OLD:
            ages.append(age)
        elif record.value is not None:
            values.append(record.value)
    if ages:
        log.warning(
            "questions over %d s old get no answer, and %d are, the newest by its timestamp "
            "%.0f s; if they were just asked, set the asker's clock right",
            *(_TOO_OLD, len(ages), min(ages)),
        )
    return values


def _send(replies: Iterable[Outgoing], publisher: Publisher) -> int:
    sent, delivered = [], 0
    for reply in replies:
        try:
            sent.append(publisher.send(reply))
        except Unavailable as error:
            log.warning("an answer was not sent: %s", error)
    for each in sent:
        try:
            publisher.confirm(each)
            delivered += 1
        except Unavailable as error:
            log.warning("an answer was not sent: %s", error)
    return delivered


def _reply(value: bytes, store: Store, answers: str, room: Callable[[str], int]) -> Outgoing:
    id_, topic = None, answers
    try:
        fields = _fields(value)
        if not isinstance(given := fields.pop("id", None), str | int | None) or (
            len(str(given)) > 1024
        ):
            raise BadRequest('"id" is a string of up to 1,024 characters, or an integer')
        id_ = given
        topic = _reply_topic(fields.pop("reply_to", None), answers)
        if not isinstance(name := fields.pop("ask", None), str):
            raise BadRequest('name the question, like "ask": "belief"')
        reply = msgspec.json.encode({"id": id_, "answer": ask(store, name, fields)})
        if len(reply) > room(topic):
            raise BadRequest("the answer is too large for a Kafka record; ask for less, or by HTTP")
        return Outgoing(topic, reply)
    except StreamerError as error:
        failure = {"code": error.code, "message": str(error)}
    except Exception:  # one question must not stop the counting
        log.exception("a question failed")
        failure = {"code": "internal", "message": "the question failed; see the worker's log"}
    return Outgoing(topic, msgspec.json.encode({"id": id_, "error": failure}))


def _fields(value: bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(value, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadRequest(f"a question is one JSON object: {error}") from None


def _reply_topic(given: object, answers: str) -> str:
    if given is None:
        return answers
    if (
        isinstance(given, str)
        and given.startswith(answers)
        and re.fullmatch(r"[A-Za-z0-9._-]{1,249}", given)
    ):
        return given
    raise BadRequest(f'"reply_to" must be the name of a topic, starting with {answers}')
