"""The other ways in which the fault tests look at a pipeline."""

import json
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

from confluent_kafka import Consumer, TopicPartition

from tests.faults.workload import Record
from tests.support import wait_for


def get(port, path):
    """The status and the text of a worker's answer, or None twice if it does not listen."""
    try:
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}", timeout=9) as ok:
            return ok.status, ok.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return None, None


def finished(process):
    """The exit status and the output of a command."""
    return process.wait(60), process.logs


def records_in(rig, topic):
    """Every committed record of a topic's first partition."""
    consumer = Consumer(rig.client | {"group.id": "unused", "enable.partition.eof": True})
    consumer.assign([TopicPartition(topic, 0, -2)])
    try:
        records = []
        while not (record := consumer.poll(30)).error():
            records.append(record)
        return records
    finally:
        consumer.close()


def answers(rig):
    return [json.loads(record.value()) for record in records_in(rig, f"{rig.namespace}.answers")]


def ask(rig, id_, **question):
    """The query agent's answer."""
    value = json.dumps({"id": id_, **question}).encode()
    rig.produce([Record(f"{rig.namespace}.queries", value)])
    return wait_for(lambda: [a for a in answers(rig) if a["id"] == id_])[0]
