"""Work on a stream of mouth crops that every recogniser shares, up to finding the speech."""
