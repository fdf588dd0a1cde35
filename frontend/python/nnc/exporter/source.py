"""Where in the user's Python each operation is, and what the Python calls its result."""
import ast
import dataclasses
import functools
import linecache
import os
import types

import torch

TORCH = os.path.dirname(torch.__file__) + os.sep
LAYERS = os.path.join(TORCH, "nn", "modules") + os.sep
PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
COMPREHENSIONS = "<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>"


@dataclasses.dataclass(frozen=True)
class Statement:
    file: str
    first_line: int
    targets: tuple[str, ...] = ()  # the names that it assigns
    returns: bool = False


@dataclasses.dataclass(eq=False)
class Visit:
    """One execution of a statement. Each round of a loop makes new ones."""
    statement: Statement
    line: int


Site = tuple[Visit, ...]  # from the outermost frame


def names_in(target: ast.expr) -> list[str]:
    if isinstance(target, (ast.Tuple, ast.List)):
        return [name for item in target.elts for name in names_in(item)]
    if isinstance(target, (ast.Subscript, ast.Starred)):
        return names_in(target.value)
    return [target.attr if isinstance(target, ast.Attribute) else getattr(target, "id", "x")]


@functools.lru_cache(maxsize=256)
def statements_of(file: str) -> dict[int, Statement]:
    """The innermost statement at each line. Code typed at a prompt has none."""
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return {}
    found: dict[int, Statement] = {}
    for node in ast.walk(tree):  # outer ones come first
        if isinstance(node, ast.stmt):
            targets = (names_in(node.targets[0]) if isinstance(node, ast.Assign)
                       else names_in(node.target) if isinstance(node, (ast.AugAssign, ast.AnnAssign)) else [])
            statement = Statement(file, node.lineno, tuple(targets), isinstance(node, ast.Return))
            found.update(dict.fromkeys(range(node.lineno, (node.end_lineno or 0) + 1), statement))
    return found


def is_model_code(code: types.CodeType) -> bool:
    """A comprehension is not, being part of the statement around it."""
    if code.co_filename.startswith(TORCH):
        return code.co_filename.startswith(LAYERS) and code.co_name == "forward"
    return not code.co_filename.startswith(PACKAGE) and code.co_name not in COMPREHENSIONS


def statement_at(frame: types.FrameType) -> Statement:
    file, line = frame.f_code.co_filename, frame.f_lineno
    if frame.f_code.co_name == "<lambda>":
        return Statement(file, frame.f_code.co_firstlineno, returns=True)
    return statements_of(file).get(line) or Statement(file, line)


class Follower:
    """Follows the model's code, in the frames that `top` calls."""

    def __init__(self, top: types.FrameType) -> None:
        self._top = top
        self._frames: list[tuple[types.FrameType, int]] = []  # each with the instruction that it had reached
        self._in_comprehension = False
        self.site: Site = ()

    def move_to(self, innermost: types.FrameType) -> Site:
        frames: list[types.FrameType] = []
        frame: types.FrameType | None = innermost
        self._in_comprehension = False
        while frame and frame is not self._top:
            if is_model_code(frame.f_code):
                frames.insert(0, frame)
            elif not frames and frame.f_code.co_name in COMPREHENSIONS:
                self._in_comprehension = True
            frame = frame.f_back
        kept = 0
        for now, (before, instruction), visit in zip(frames, self._frames, self.site):
            if now is not before or now.f_lasti < instruction or statement_at(now) != visit.statement:
                break
            kept += 1
        self.site = (*self.site[:kept], *(Visit(statement_at(new), new.f_lineno) for new in frames[kept:]))
        self._frames = [(each, each.f_lasti) for each in frames]
        return self.site

    def finish_call(self) -> None:
        """If the same instruction calls again, a loop has come round."""
        if self._frames and not self._in_comprehension:
            frame, instruction = self._frames.pop()
            self._frames.append((frame, instruction + 1))


def describe(site: Site) -> str:
    """The user's innermost line, or else PyTorch's."""
    own = [visit for visit in site if not visit.statement.file.startswith(TORCH)] or site
    if not own:
        return ""
    file, line = own[-1].statement.file, own[-1].line
    return f"{file}:{line}: {linecache.getline(file, line).strip()}".rstrip(": ")
