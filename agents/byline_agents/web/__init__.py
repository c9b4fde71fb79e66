"""A worker over HTTP: its probes, its metrics, lookups of one author, and the live page."""
