"""The models topic, from which workers take their model."""
