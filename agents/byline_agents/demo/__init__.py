"""`byline demo`: the whole product in one terminal, with nothing to set up."""
