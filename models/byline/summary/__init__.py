"""Shares of authors, corrected for a model's error rates, with nothing about any one author."""
