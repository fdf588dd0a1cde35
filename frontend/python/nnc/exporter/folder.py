"""Writes an export's three files, and leaves alone those that the user has edited."""
import hashlib
import os
import re
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from .. import model
from ..errors import Error
from . import lua, scripts
from .example import Example
from .translation import Translation

STAMP = "-- Exported from PyTorch. Once this file is edited, exports leave it alone. (checksum {})\n"
USAGE = "-- nnc {} model.lua --weights weights.safetensors --data FILE\n"


def checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def stamped(text: str) -> str:
    return STAMP.format(checksum(text)) + text


def is_edited(path: Path) -> bool:
    """A file that no export wrote counts as edited."""
    if not path.exists():
        return False
    text = path.read_text(encoding="utf-8", errors="replace")
    return text != stamped(text.partition("\n")[2])


def began_as(path: Path, text: str) -> bool:
    return re.search(rf"\(checksum {checksum(text)}\)", path.read_text(encoding="utf-8", errors="replace")) is not None


def open_script(net: Sequence[str], script: Sequence[str], weights: Mapping[str, torch.Tensor],
                **options: Any) -> model.Model:
    """Opens a script over the net, neither of which is in a file yet."""
    with tempfile.TemporaryDirectory(prefix="nnc-") as folder:
        Path(folder, "net.lua").write_text(lua.page(net), encoding="utf-8")
        Path(folder, "model.lua").write_text(lua.page(script), encoding="utf-8")
        try:
            opened = model.open(Path(folder, "model.lua"), **options)
        except Error as error:
            raise Error(with_line(str(error), folder)) from None
    for name, tensor in weights.items():
        opened.write(name, tensor.detach().float())
    return opened


def with_line(message: str, folder: str) -> str:
    """Quotes the line that a message points to, since the file is about to go."""
    found = re.search(r"(\w+\.lua):(\d+)", message)
    message = message.replace(folder + os.sep, "")
    if not found or not Path(folder, found[1]).exists():
        return message
    line = Path(folder, found[1]).read_text(encoding="utf-8").splitlines()[int(found[2]) - 1]
    return f"nnc refuses the exported script: {message}\n  {line.strip()}"


def verify(translation: Translation, net: Sequence[str], keep: Path | None = None) -> None:
    """Raises unless nnc gives PyTorch's results on the example. `keep` gets the weights."""
    with open_script(net, scripts.check_lines(translation), translation.weights()) as opened:
        if keep:
            opened.save(keep, weights_only=True)
        translation.rehearsal.compare(opened, "evaluation", training=False)
        for name, tensor in translation.weights().items():  # evaluation may have changed a buffer
            if not isinstance(tensor, torch.nn.Parameter):
                opened.write(name, tensor.float())
        translation.rehearsal.compare(opened, "training", training=True)


def write_folder(folder: model.Path, net: Sequence[str], script: Sequence[str], command: str,
                 save: Callable[[Path], None]) -> None:
    """`save` writes the weights to the path that it is given. Until all is ready, nothing in the folder changes."""
    texts = {"net.lua": lua.page(net), "model.lua": USAGE.format(command) + lua.page(script)}
    target = Path(os.fsdecode(model.c_string("a folder's path", folder)))
    try:
        edited = [name for name in texts if is_edited(target / name)]
        if "net.lua" in edited and not began_as(target / "net.lua", texts["net.lua"]):
            raise Error(f"{target / 'net.lua'} has been edited, and this export would differ from what it began as. "
                        "Nothing was written: move that file away, or export to another folder")
        nearest = next(path for path in (target, *target.parents) if path.exists())
        with tempfile.TemporaryDirectory(prefix=".nnc-", dir=nearest) as ready:
            save(Path(ready, "weights.safetensors"))
            for name in texts.keys() - edited:
                Path(ready, name).write_text(stamped(texts[name]), encoding="utf-8")
            target.mkdir(parents=True, exist_ok=True)
            for file in Path(ready).iterdir():
                file.replace(target / file.name)
    except OSError as error:
        raise Error(f"cannot export to {target}: {error.strerror}") from error
    for name in edited:
        warnings.warn(f"nnc: {target / name} has been edited, and was left as it is", stacklevel=3)


def export(module: torch.nn.Module, example_inputs: Any, folder: model.Path) -> None:
    """Writes the module as net.lua, model.lua and weights.safetensors, after verifying them on the example."""
    translation = Translation(Example(module, example_inputs))
    net = translation.net_lines()
    write_folder(folder, net, scripts.model_lines(translation, []), "predict",
                 lambda path: verify(translation, net, path))
