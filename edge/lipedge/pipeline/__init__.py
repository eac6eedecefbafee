"""One stream of frames in, events out: whose mouth is read, and what is obeyed."""
