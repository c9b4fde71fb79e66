"""Talking to Kafka through confluent-kafka: clients, topics, publishing and subscribing."""
