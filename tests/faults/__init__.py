"""Seeded storms of faults on Apache Kafka. `python -m tests.faults` runs long ones."""
