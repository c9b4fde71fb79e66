"""The stream job: posts in, label updates out."""
