"""Posts and known labels to a model."""
