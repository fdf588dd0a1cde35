#!/usr/bin/env python3
"""Drives a model from Python, with nothing but ctypes.

    nnc compile forecast.lua -o out --shared
    python3 forecast.py out/libforecast.so
"""
import ctypes
import math
import sys
from array import array
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_void_p
from typing import Sequence

WINDOW = 8


class Model:
    """The calls of nnc.h that a training loop needs, for f32 tensors."""

    def __init__(self, path: str, name: str) -> None:
        self.library = library = ctypes.CDLL(path)
        library.nnc_open.argtypes = [c_void_p, c_void_p, POINTER(c_void_p)]
        library.nnc_write.argtypes = library.nnc_read.argtypes = [c_void_p, c_char_p, c_void_p, c_size_t]
        library.nnc_run.argtypes = [c_void_p, c_char_p, c_int]
        library.nnc_save.argtypes = [c_void_p, c_char_p]
        library.nnc_close.argtypes = library.nnc_error.argtypes = [c_void_p]
        library.nnc_error.restype = c_char_p
        program = ctypes.c_char.in_dll(library, f"{name}_program")
        self.handle = c_void_p()
        self.check(library.nnc_open(byref(program), None, byref(self.handle)))

    def check(self, status: int) -> None:
        if status != 0:
            raise RuntimeError(self.library.nnc_error(self.handle).decode())

    def write(self, name: str, values: Sequence[float]) -> None:
        data = array("f", values).tobytes()
        self.check(self.library.nnc_write(self.handle, name.encode(), data, len(data)))

    def read(self, name: str, count: int) -> list[float]:
        values = (ctypes.c_float * count)()
        self.check(self.library.nnc_read(self.handle, name.encode(), values, ctypes.sizeof(values)))
        return list(values)

    def run(self, entry: str, rows: int) -> None:
        self.check(self.library.nnc_run(self.handle, entry.encode(), rows))

    def save(self, path: str) -> None:
        self.check(self.library.nnc_save(self.handle, path.encode()))

    def close(self) -> None:
        self.library.nnc_close(self.handle)


def main(path: str) -> None:
    model = Model(path, "forecast")
    signal = [math.sin(0.3 * t) + 0.5 * math.sin(0.71 * t) for t in range(4000 + WINDOW)]
    losses = []
    for t in range(WINDOW, len(signal)):
        model.write("recent", signal[t - WINDOW:t])
        model.write("reading", [signal[t]])
        model.run("train", 1)
        losses += model.read("loss", 1)
    print(f"mean squared error: {sum(losses[:100]) / 100:.5f} at first, {sum(losses[-100:]) / 100:.5f} at last")
    model.save("forecast.safetensors")
    model.close()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
