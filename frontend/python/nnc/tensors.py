"""What a model says of its tensors, and the arrays that fit them."""
import enum
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .errors import Error

Array = NDArray[Any]
F32, I32, U8 = TYPES = np.dtype(np.float32), np.dtype(np.int32), np.dtype(np.uint8)  # as nnc_type numbers them
WIDE = np.dtype(np.int64)  # the binding narrows it to i32
TYPE_NAMES = {F32: "f32", I32: "i32", U8: "u8"}

Role = enum.IntEnum("Role", "INPUT PARAMETER BUFFER STATE OPTIMIZER SETTING COUNTER OUTPUT", start=0)  # nnc_role


class Info(NamedTuple):
    name: str
    role: Role
    dtype: np.dtype[Any]
    shape: tuple[int, ...]  # of an input, one row's

    @staticmethod
    def read(description: dict[str, Any]) -> "Info":
        return Info(description["name"], Role(description["role"]), TYPES[description["type"]],
                    tuple(description["shape"]))


def is_torch(values: object) -> bool:
    return "torch" in sys.modules and isinstance(values, sys.modules["torch"].Tensor)


def as_array(values: Any, name: str) -> Array:
    try:
        if is_torch(values):
            return (values.float() if values.is_floating_point() else values).numpy(force=True)
        return np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise Error(f"{name}: cannot read {type(values).__name__} as an array: {error}") from None


def converted(values: Any, info: Info) -> Array:
    """The values, contiguous and in a type that the binding takes for this tensor. Only precision is ever lost."""
    array = as_array(values, info.name)
    is_plain = isinstance(values, (int, list, tuple))  # Python's numbers have no declared type
    kinds = "biu" if info.dtype != F32 else "fiu" if is_plain else "f"
    if array.dtype.kind not in kinds:
        found = type(values).__name__ if array.dtype.kind in "OUS" else array.dtype
        raise Error(f"{info.name}: expected {TYPE_NAMES[info.dtype]} values, found {found}")
    dtype = WIDE if info.dtype == I32 and array.dtype == WIDE else info.dtype
    result = np.require(array, dtype, ["C", "A"])
    if dtype != F32 and not np.can_cast(array.dtype, dtype) and (outside := array[result != array]).size:
        raise Error(f"{info.name}: {outside[0]} does not fit in {TYPE_NAMES[info.dtype]}")
    return result


def count_rows(array: Array, info: Info) -> int:
    """The rows of an input. One row may come without the batch axis."""
    if array.shape == info.shape:
        return 1
    if array.shape[1:] != info.shape or not array.size:
        expected = ", ".join(["rows", *map(str, info.shape)])
        raise Error(f"{info.name}: expected shape [{expected}] with at least one row, found {list(array.shape)}")
    return len(array)
