"""Following a Bluesky Jetstream feed into the posts topic, with no post lost or repeated."""
