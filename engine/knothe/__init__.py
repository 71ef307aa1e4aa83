"""Learn a probability density from samples."""
