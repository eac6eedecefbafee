"""Trains the two small networks that tell whether there are lips to read."""
