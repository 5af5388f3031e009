"""The topic `<namespace>.alerts` as a destination."""

import dataclasses

import msgspec

from streamer.kafka.cluster import Cluster
from streamer.kafka.publisher import Outgoing, Publisher
from streamer.notifier.courier import SEND_SECONDS
from streamer.settings import Settings
from streamer.store.journal import Notice


class AlertsTopic:
    name = "kafka"

    def __init__(self, settings: Settings) -> None:
        timeout = min(settings.kafka_timeout, SEND_SECONDS)
        self._cluster = Cluster(dataclasses.replace(settings, kafka_timeout=timeout))
        self._publisher = Publisher(self._cluster, compress=False)

    def send(self, notice: Notice) -> None:
        topic, value = self._cluster.topics.alerts, msgspec.json.encode(notice)
        self._publisher.confirm(self._publisher.send(Outgoing(topic, value, notice.id.encode())))

    def close(self) -> None:
        self._publisher.close()
        self._cluster.close()
