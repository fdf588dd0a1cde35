"""Trains a PyTorch module with nnc's kernels."""
import threading
from collections.abc import Callable
from typing import Any

import torch

from .errors import Error
from .exporter import folder, optimizers, scripts
from .exporter.example import Example
from .exporter.translation import Translation
from .model import Model, Path, RepeatedRun, fork_watchers


def shapes_of(fields: dict[str, torch.Tensor]) -> tuple[torch.Size, ...]:
    return tuple(field.shape for field in fields.values())


class Trainer:
    """It takes copies of the module's weights and the optimizer's state; `sync` gives them back. Further keywords,
    such as `threads`, are those of `nnc.open`."""

    def __init__(self, module: torch.nn.Module, loss: Callable[..., Any], optimizer: torch.optim.Optimizer,
                 example_inputs: Any, example_targets: Any = (), **options: Any) -> None:
        optimizers.kind_of(optimizer)
        if not callable(loss):
            raise Error(f"expected the loss to be callable, found {type(loss).__name__}")
        translation = Translation(Example(module, example_inputs, loss, example_targets))
        self._by_shapes = {shapes_of(translation.example.fields): translation}
        self._given, self._options = optimizer, {"seed": torch.initial_seed() % 2**62, **options}
        self._steps = 0  # since the last sync
        self._compile(translation, varies_momentum="max_momentum" in optimizer.param_groups[0])
        self._lock = threading.RLock()
        fork_watchers.add(self)
        folder.verify(translation, self._net)

    @property
    def model(self) -> Model:
        """The compiled model, which also has the entries `predict` and `eval`."""
        return self._model

    def step(self, inputs: Any, targets: Any = ()) -> float:
        """One update. Returns the loss as it was before."""
        with self._lock:
            if self._given.param_groups != self._groups_seen:
                self._follow_optimizer()
            loss = None
            if self._repeat and type(inputs) is tuple:
                loss = self._repeat.run(inputs + targets if type(targets) is tuple else (*inputs, targets))
            if loss is None:
                loss = self._step_slowly(inputs, targets)
            self._steps += 1
            return loss

    def sync(self) -> None:
        """Copies the weights back into the module, and the optimizer's state into the optimizer."""
        with self._lock, torch.no_grad():
            for name, tensor in self._translation.weights().items():
                values = torch.from_numpy(self._model.read(name))
                if not torch.equal(values, tensor.float()):  # a constant may be of a wider type, or not writable
                    tensor.copy_(values)
            for norm in self._translation.batch_norms():
                norm.num_batches_tracked += self._steps
            self._optimizer.fetch_state(self._model)
            self._steps = 0

    def export(self, path: Path) -> None:
        """As `nnc.export`, with the weights as they are now, the loss and the optimizer."""
        with self._lock:
            self._follow_optimizer()
            script = scripts.model_lines(self._translation, self._optimizer.lines())
            folder.write_folder(path, self._net, script, "train",
                                lambda file: self._model.save(file, weights_only=True))

    def _compile(self, translation: Translation, varies_momentum: bool) -> None:
        """If it fails, the trainer is as it was."""
        paths = {id(member.tensor): [".".join(path) for path in found]
                 for member, found in translation.members.paths().items()}
        optimizer = optimizers.Optimizer(self._given, paths, varies_momentum)
        optimizer.check_sparse(translation.example.module)
        net = translation.net_lines([parameter for _, _, parameter in optimizer.parameters()])
        model = folder.open_script(net, scripts.model_lines(translation, optimizer.lines()), translation.weights(),
                                   **self._options)
        optimizer.send_state(model)
        self._options["seed"] += 1  # a new model counts its runs from 0, and would repeat the draws
        self._translation, self._optimizer, self._net, self._model = translation, optimizer, net, model
        self._settings = optimizer.settings()
        self._groups_seen: list[dict[str, Any]] = []
        self._repeat: RepeatedRun | None = None

    def _follow_optimizer(self) -> None:
        """A new rate is a setting. Any other change compiles the step again."""
        if self._optimizer.is_outdated():
            self.sync()
            self._compile(self._translation, varies_momentum=True)
        settings = self._optimizer.settings()
        for name, value in settings.items():
            if value != self._settings[name] and name in self._model:
                self._model.write(name, value)
        self._settings = settings
        self._given._opt_called = True  # or a scheduler warns that the optimizer has not stepped
        # A tensor can change and still be the same object, so groups that hold one are looked at in every step.
        has_tensor = any(isinstance(group["lr"], torch.Tensor) for group in self._given.param_groups)
        self._groups_seen = [] if has_tensor else [dict(group) for group in self._given.param_groups]

    def _refit(self, inputs: Any, targets: Any) -> None:
        """Where the batch is not free, each set of shapes has a translation of its own."""
        old = self._translation
        example = Example(old.example.module, inputs, old.example.loss, targets)
        if (shapes := shapes_of(example.fields)) == shapes_of(old.example.fields):
            return
        self.sync()
        if shapes not in self._by_shapes:
            translation = Translation(example)
            folder.verify(translation, translation.net_lines())
            self._by_shapes[shapes] = translation
        self._compile(self._by_shapes[shapes], self._optimizer.varies_momentum)

    def _step_slowly(self, inputs: Any, targets: Any) -> float:
        fields = self._translation.example.fields_of(inputs, targets)
        if not self._translation.is_batch_free:
            self._refit(inputs, targets)
        loss = float(self._model.run("train", **fields)["loss"])
        if all(isinstance(field, torch.Tensor) for field in fields.values()) and self._translation.example.is_flat:
            self._repeat = RepeatedRun(self._model, "train", fields, "loss")
        return loss

    def _after_fork(self) -> None:
        self._lock = threading.RLock()  # the thread that held it is not in the child
