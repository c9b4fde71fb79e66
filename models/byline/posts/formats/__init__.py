"""A module for each platform: the few fields of its records that make a post."""
