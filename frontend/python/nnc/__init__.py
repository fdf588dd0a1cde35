"""nnc from Python: run model scripts, and export and train PyTorch modules."""
import importlib
from typing import TYPE_CHECKING, Any

from .errors import Error, Rejected

if TYPE_CHECKING:
    from .exporter.folder import export
    from .model import Model, open
    from .trainer import Trainer

__all__ = ["Error", "Model", "Rejected", "Trainer", "export", "open"]

# These load on first use: the command needs no NumPy, and `open` no torch.
_HOMES = {"Model": ".model", "open": ".model", "export": ".exporter.folder", "Trainer": ".trainer"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nnc' has no attribute {name!r}")
    try:
        globals()[name] = getattr(importlib.import_module(_HOMES[name], __name__), name)
    except ModuleNotFoundError as error:
        if error.name not in ("torch", "sympy"):  # which comes with torch
            raise
        raise Error(f"nnc.{name} needs PyTorch: pip install torch") from None
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
