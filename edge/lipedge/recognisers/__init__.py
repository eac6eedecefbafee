"""Turn mouth crops into readings. Each folder is one kind of model."""
