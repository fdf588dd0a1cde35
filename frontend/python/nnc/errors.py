import difflib
from collections.abc import Iterable


class Error(Exception):
    """Any failure of nnc."""


class Rejected(Error):
    """The guard met an index out of range or a value that is not finite. The run changed nothing."""


def unknown(problem: str, name: object, known: Iterable[str]) -> Error:
    """The error for a wrong name, with the nearest right one."""
    nearest = difflib.get_close_matches(str(name), list(known), n=1)
    return Error(f"{problem} {name!r}" + (f"; did you mean {nearest[0]!r}?" if nearest else ""))
