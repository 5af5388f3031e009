"""Real servers on loopback, for tests, benchmarks and `scripts/stack`."""

from scripts.servers.cluster import KafkaCluster
from scripts.servers.kafka import Kafka
from scripts.servers.prometheus import Alertmanager, Prometheus
from scripts.servers.redis import Redis
from scripts.servers.server import free_port

__all__ = ["Alertmanager", "Kafka", "KafkaCluster", "Prometheus", "Redis", "free_port"]
