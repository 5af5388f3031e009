"""Kafka: the publisher, the Faust agents and the batch driver that feeds them."""
