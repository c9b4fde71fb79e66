"""Learning from a few labelled authors, among many unlabelled ones."""
