"""Text to n-grams, and n-grams to scores."""
