"""`streamer notify`: announcing alerts to Kafka and to a webhook."""
