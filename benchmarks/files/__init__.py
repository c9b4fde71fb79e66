"""byline on files, beside fastText and scikit-learn."""
