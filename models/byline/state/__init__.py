"""An author's running score and count, and the codecs that store them."""
