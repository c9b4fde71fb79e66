"""The names that `import byline` gives, and how Python values become posts and labels."""
