"""A worker over HTTP: its probes, its metrics, and lookups of one author."""
