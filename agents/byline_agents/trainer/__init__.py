"""The trainer service: posts and known labels in, models out."""
