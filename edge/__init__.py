"""The on-device runtime. It imports nothing from the other packages, and never torch."""
