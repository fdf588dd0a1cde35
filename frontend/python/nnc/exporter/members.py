"""The tensors that a module's tree holds, and the paths to them."""
from collections.abc import Collection, Iterator

import torch

from ..errors import Error
from . import lua
from .example import unique
from .values import Member, Precedence, Value, nnc, verbatim

MOST_SPELLED_OUT = 1024  # elements of a constant in the script; a larger one goes with the weights
EXACT_INTEGERS = 2**24  # states and literals are f32

Path = tuple[str, ...]


def nested_text(array: object) -> str:
    if getattr(array, "ndim", 0):
        return "{ " + ", ".join(map(nested_text, array)) + " }"  # type: ignore[call-overload]
    return str(lua.Number(float(str(array)))).removesuffix(".0")  # NumPy prints an f32's shortest digits


def pattern(tensor: torch.Tensor) -> Value | None:
    """The f32 tensor as a short expression, if it is a familiar one."""
    if not tensor.numel():
        return None
    first, last, shape = tensor.flatten()[0].item(), tensor.flatten()[-1].item(), tuple(tensor.shape)
    if tensor.dim() and (tensor == first).all():
        return nnc.zeros(*shape) if first == 0 else nnc.ones(*shape) * first if first != 1 else nnc.ones(*shape)
    if last > 1 and torch.equal(tensor.flatten(), torch.arange(tensor.numel()).float()):
        counted = nnc.arange(tensor.numel()).float()
        return counted if tensor.dim() == 1 else counted.reshape(*shape)
    for kind, diagonal in (("tril", 0), ("triu", 1)) if tensor.dim() >= 2 else ():
        triangle, inside = getattr(torch.ones(shape), kind)(diagonal), tensor[..., 0, -diagonal].flatten()[0].item()
        if torch.equal(tensor, torch.where(triangle > 0, inside, 0)):
            ones = getattr(nnc.ones(*shape), kind)(diagonal or None)
            return ones if inside == 1 else ones.where(inside, 0.0)
    return None


def literal(tensor: torch.Tensor) -> Value | None:
    """A constant as an f32 expression, unless that would be too long."""
    tensor = tensor.detach().float()
    if (short := pattern(tensor)) or tensor.numel() > MOST_SPELLED_OUT:
        return short
    if not tensor.dim():
        return nnc.tensor(verbatim(nested_text(tensor.numpy())))
    return Value(("nnc.tensor " + nested_text(tensor.numpy()),), Precedence.LITERAL, "constant")


def check_values(name: str, tensor: torch.Tensor) -> None:
    if tensor.is_complex() or tensor.is_quantized or tensor.layout != torch.strided or not tensor.is_cpu:
        raise Error(f"{name}: nnc needs dense, real tensors on the CPU, found {tensor.dtype}, {tensor.layout}, "
                    f"on {tensor.device}")
    if not tensor.is_floating_point() and tensor.numel() and tensor.long().abs().max() > EXACT_INTEGERS:
        raise Error(f"{name} holds integers beyond {EXACT_INTEGERS}, which nnc cannot store exactly")


def own_tensors(module: torch.nn.Module) -> Iterator[tuple[str, torch.Tensor]]:
    for name, tensor in (*module._parameters.items(), *module._buffers.items()):
        if tensor is not None and tensor.numel() and name != "num_batches_tracked":
            yield name, tensor


class Members:
    """Those of state_dict are all here from the start. A constant joins them when it is first used."""

    def __init__(self, root: torch.nn.Module) -> None:
        self.root = root
        self.held: dict[torch.nn.Module, dict[str, Member]] = {module: {} for module in root.modules()}
        self.called: set[torch.nn.Module] = set()  # the layers that either mode uses
        self._by_tensor: dict[int, Member] = {}
        self._descendants: dict[torch.nn.Module, dict[torch.nn.Module, Path]] = {}
        for path, module in root.named_modules():
            for name, tensor in own_tensors(module):
                if name not in module._non_persistent_buffers_set:
                    check_values(f"{path}.{name}".lstrip("."), tensor)
                    self._hold(module, name, tensor, is_stored=True)

    def _hold(self, module: torch.nn.Module, name: str, tensor: torch.Tensor, is_stored: bool) -> Member:
        member = self._by_tensor.setdefault(id(tensor), Member(tensor, is_stored))
        member.owners.append((module, name))
        member.hint, self.held[module][name] = name, member
        return member

    def find(self, target: str, tensor: torch.Tensor) -> Value:
        """A tensor that torch.export has made an input of the graph, from the attribute `target` if there is one."""
        if id(tensor) in self._by_tensor:
            return self._by_tensor[id(tensor)]
        check_values(target, tensor)
        path, _, name = target.rpartition(".")
        module = dict(self.root.named_modules(remove_duplicate=False)).get(path)
        if module is not None and isinstance(getattr(module, name, None), torch.Tensor):
            return self.held[module].get(name) or self._hold(module, name, tensor, is_stored=not literal(tensor))
        for known in self._by_tensor.values():  # as when the loss kept a list of the parameters
            if known.tensor.is_set_to(tensor) and known.tensor.dtype == tensor.dtype:
                return known
        if spelled := literal(tensor):
            return spelled
        for name, known in self.held[self.root].items():  # the other mode has made its own copy
            if not hasattr(self.root, name) and torch.equal(known.tensor, tensor):
                return known
        name = unique(f"constant{len(self.held[self.root])}", dir(self.root))
        return self._hold(self.root, name, tensor.detach(), is_stored=True)

    def keep_used(self, live: Collection[Value]) -> None:
        """Notes the layers that are called, and drops the constants that nothing reads."""
        self.called = {value.callee for value in live if value.callee}
        for module, held in self.held.items():
            names = (module._parameters | module._buffers).keys() - module._non_persistent_buffers_set
            self.held[module] = {name: member for name, member in held.items() if member in live or name in names}

    def descendants(self, module: torch.nn.Module) -> dict[torch.nn.Module, Path]:
        if module not in self._descendants:
            self._descendants[module] = {child: tuple(filter(None, path.split(".")))
                                         for path, child in module.named_modules()}
        return self._descendants[module]

    def path_to(self, member: Member, start: torch.nn.Module) -> Path | None:
        below = self.descendants(start)
        return min(((*below[owner], name) for owner, name in member.owners if owner in below), key=len, default=None)

    def paths(self) -> dict[Member, list[Path]]:
        """Every path to each of those that are stored."""
        found: dict[Member, list[Path]] = {}
        for path, module in self.root.named_modules(remove_duplicate=False):
            for name, member in self.held[module].items():
                if member.is_stored:
                    found.setdefault(member, []).append((*filter(None, path.split(".")), name))
        return found


def path_line(start: str, module: torch.nn.Module | None, path: Path) -> lua.Line:
    """`start.blocks[1].attention`, where `start` is what Lua calls the module."""
    line: list[lua.Token] = [start]
    for name in path:
        if position := lua.position(name):
            length = 0 if module is None else len(module._modules) + len(module._parameters)
            line.append(lua.Index(position, length))
        elif isinstance(line[-1], str):
            line[-1] += lua.field(name)
        else:
            line.append(lua.field(name))
        module = module._modules.get(name) if module is not None else None
    return tuple(line)
