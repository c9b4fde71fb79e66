"""Bytes and files to batches of posts."""
