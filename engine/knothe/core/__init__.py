"""The model contract, and all that is written once on top of it."""
