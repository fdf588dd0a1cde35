"""nnc from Python."""
from .errors import Error, Rejected
from .model import Model, open

__all__ = ["Error", "Model", "Rejected", "open"]
