"""The `nnc` command that pip installs. It becomes the program that lies in the package."""
import os
import signal
import sys

from . import library
from .errors import Error


def main() -> None:
    try:
        library.load()  # it needs the same system libraries, and can say how to get them
    except Error as error:
        sys.exit(f"nnc: {error}")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on
    os.execv(library.FOLDER / "nnc", ["nnc", *sys.argv[1:]])
