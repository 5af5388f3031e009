"""Real Kafka and Redis servers on loopback, for tests, benchmarks and `scripts/stack`."""

from scripts.servers.cluster import KafkaCluster
from scripts.servers.kafka import Kafka
from scripts.servers.redis import Redis
from scripts.servers.server import free_port

__all__ = ["Kafka", "KafkaCluster", "Redis", "free_port"]
