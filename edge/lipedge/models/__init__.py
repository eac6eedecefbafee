"""Model folders, and the models that ship with lipedge."""
