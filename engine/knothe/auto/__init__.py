"""Automatic choice of a model."""

from knothe.auto.model import AutoModel, fit

__all__ = ["AutoModel", "fit"]
