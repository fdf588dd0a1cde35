"""The scripts over net.lua: the user's model, and the program that verifies the export."""
import torch

from . import lua
from .translation import Translation

FIELD_TYPES = {torch.uint8: "u8", torch.bool: "u8"}


def fields_line(translation: Translation, key: str, names: list[str]) -> str:
    example, fields = translation.example, []
    for name in names:
        tensor = example.fields[name]
        kind = FIELD_TYPES.get(tensor.dtype, "f32" if tensor.is_floating_point() else "i32")
        fields.append([f"{lua.key(name)} = nnc.{kind}({', '.join(map(str, tensor.shape[example.has_rows:]))})"])
    return f"{key} = {lua.text(lua.table(fields))},"


def forward_line(translation: Translation) -> str:
    example = translation.example
    inputs = ("b" + lua.field(name) + ":select(1, 1)" * (not example.has_rows) for name in example.input_names)
    return f"forward = function(b) return net({', '.join(inputs)}) end,"


def model_lines(translation: Translation, optimizer: list[str]) -> list[str]:
    """`optimizer` has the lines of that field, if there is one."""
    example = translation.example
    fields = ["net = net,", f"batch = {example.rows},", fields_line(translation, "inputs", example.input_names)]
    fields += [fields_line(translation, "targets", example.target_names)] * bool(example.target_names)
    fields += [forward_line(translation), *(translation.loss_lines() if example.loss else ()), *optimizer]
    if not translation.rehearsal.is_finite():
        fields.append("guard = false, -- the example's outputs are not all finite")
    return ['local nnc = require "nnc"', 'local net = require "net"', "", "return nnc.model {",
            *("  " + field for field in fields), "}"]


def check_lines(translation: Translation) -> list[str]:
    """A program whose entries `training` and `evaluation` give the outputs and the loss."""
    example = translation.example
    return [
        'local nnc = require "nnc"', 'local net = require "net"', "local model = {",
        fields_line(translation, "fields", list(example.fields)), forward_line(translation),
        *(translation.loss_lines() if example.loss else ()), "}",
        "local function run(b)",
        "  local out = model.forward(b)",
        "  local loss = model.loss and nnc.reshape(model.loss(out, b))",
        "  if getmetatable(out) then out = { output = out } end",
        "  out.loss = loss or out.loss",
        "  return out",
        "end",
        f"return nnc.program {{ net = net, batch = {len(translation.rehearsal.fields[0]) if example.has_rows else 1},",
        "  guard = false, entries = { evaluation = { inputs = model.fields, run = run },",
        "  training = { inputs = model.fields, run = run, training = true } } }",
    ]
