"""What a module says about the model's inputs and outputs, the same way at every stage.

Arguments and results of the public function carry `onnx.name`; `onnx.dim_params = "0:batch,1:tokens"` names unknown
sizes; from `linalg` on, `onnx.type` keeps the element type where the signless one does not tell it.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType, ModuleOp, StringAttr, SymbolRefAttr, UnitAttr
from xdsl.ir import Attribute, BlockArgument, SSAValue

from unspool.dialects.core.elements import DType, dtype_of
from unspool.dialects.core.errors import UnspoolError

NAME = "onnx.name"
DIM_PARAMS = "onnx.dim_params"
TYPE = "onnx.type"
TEXT = "unspool.text"
"""On a port whose i64 are the numbers of strings."""
OVER = "unspool.over"
"""On a result: the name of the input whose memory the caller has given for it."""
UPDATES = "unspool.updates"
"""On such a result, at the `loops` stage: the function changes that input itself."""
STRINGS = "unspool.strings"
"""On the module: the strings that its constants number."""
KIND = "unspool.kind"
"""On the function of a generated kernel: what the profile calls it, such as "matmul"."""
ENTROPY = "unspool.entropy"
CALL_NUMBER = "unspool.call_number"
"""Functions `() -> i64` that a module only declares: a new random number, and how many calls came before this one."""
_PLACEHOLDERS = frozenset({"", "?", "-1", "*", "none", "null", "unk", "unknown", "undefined"})
"""What converters write for every size that they do not know."""


@dataclass(frozen=True)
class Port:
    """An argument or a result of a function."""

    name: str
    type: Attribute
    attributes: Mapping[str, Attribute]

    @property
    def dtype(self) -> DType:
        return dtype_of(self.attributes.get(TYPE, self.type))

    @property
    def size_names(self) -> dict[int, str]:
        """The names of unknown sizes, by axis."""
        text = self.attributes.get(DIM_PARAMS)
        if not isinstance(text, StringAttr):
            return {}
        pairs = (part.partition(":") for part in re.split(r",(?=\d+:)", text.data))
        return {int(axis): name for axis, _, name in pairs if axis.isdecimal()}


def dim_params(names: Mapping[int, str]) -> StringAttr:
    return StringAttr(",".join(f"{axis}:{name}" for axis, name in sorted(names.items())))


def identifies_a_size(name: str) -> bool:
    """Whether input sizes that share this name are taken as equal."""
    return name.strip().lower() not in _PLACEHOLDERS


def main_function(module: ModuleOp) -> func.FuncOp:
    """The model: the function that an `onnx.EntryPoint` names, else the first public function with a body."""
    entries = [str(op.attributes.get("func")) for op in module.ops if op.name == "onnx.EntryPoint"]
    for op in module.ops:
        if isinstance(op, func.FuncOp) and op.body.blocks and str(SymbolRefAttr(op.sym_name)) in entries[:1]:
            return op
    for op in module.ops:
        if isinstance(op, func.FuncOp) and op.body.blocks and op.sym_visibility in (None, StringAttr("public")):
            return op
    raise UnspoolError("the module has no public function")


def _ports(types: Sequence[Attribute], attributes: ArrayAttr[DictionaryAttr] | None, prefix: str) -> list[Port]:
    ports = []
    for position, found in enumerate(types):
        own = attributes.data[position].data if attributes and position < len(attributes) else {}
        name = own.get(NAME)
        ports.append(Port(name.data if isinstance(name, StringAttr) else f"{prefix}_{position}", found, own))
    return ports


def inputs(function: func.FuncOp) -> list[Port]:
    return _ports(function.function_type.inputs.data, function.arg_attrs, "input")


def outputs(function: func.FuncOp) -> list[Port]:
    return _ports(function.function_type.outputs.data, function.res_attrs, "output")


def set_signature(function: func.FuncOp, arguments: Sequence[Port], results: Sequence[Port]) -> None:
    """Give a function these types and attributes. Its body is the caller's to match."""
    function.function_type = FunctionType.from_lists([p.type for p in arguments], [p.type for p in results])
    for key, ports in (("arg_attrs", arguments), ("res_attrs", results)):
        function.properties.pop(key, None)
        if any(port.attributes for port in ports):
            function.properties[key] = ArrayAttr(DictionaryAttr(dict(port.attributes)) for port in ports)


def allow_overwriting(function: func.FuncOp, over: Mapping[str, str]) -> None:
    """Record which outputs may be written over which inputs, by their names."""
    results = [
        replace(port, attributes={**port.attributes, OVER: StringAttr(over[port.name])}) if port.name in over else port
        for port in outputs(function)
    ]
    set_signature(function, inputs(function), results)


def overwritable(function: func.FuncOp) -> dict[int, int]:
    """For each result that may be written over an argument: that argument. Both go by their positions."""
    # An optional has two ports of one name, and the first holds its value.
    positions = {StringAttr(port.name): position for position, port in reversed(list(enumerate(inputs(function))))}
    named = (port.attributes.get(OVER) for port in outputs(function))
    return {result: positions[name] for result, name in enumerate(named) if name in positions}


def mark_updated(function: func.FuncOp, positions: Collection[int]) -> None:
    results = [
        replace(port, attributes={**port.attributes, UPDATES: UnitAttr()}) if position in positions else port
        for position, port in enumerate(outputs(function))
    ]
    set_signature(function, inputs(function), results)


def updated(function: func.FuncOp) -> dict[int, int]:
    """Those of `overwritable` whose argument the function changes itself."""
    ports = outputs(function)
    return {at: argument for at, argument in overwritable(function).items() if UPDATES in ports[at].attributes}


def is_written_over(value: SSAValue, argument: SSAValue) -> bool:
    """Whether a function returns `value` as a result that may be written over its `argument`."""
    if not isinstance(argument, BlockArgument) or not isinstance(function := argument.block.parent_op(), func.FuncOp):
        return False
    if not any(OVER in found.data for found in function.res_attrs or ()):
        return False
    pairs = overwritable(function)
    returns = (use for use in value.uses if use.operation is argument.block.last_op)
    return any(pairs.get(use.index) == argument.index for use in returns)


def shares_size_names(function: func.FuncOp) -> bool:
    """Whether any two input sizes are taken as equal."""
    names = [name for port in inputs(function) for name in port.size_names.values() if identifies_a_size(name)]
    return len(set(names)) < len(names)


def strings_of(module: ModuleOp) -> list[str]:
    found = module.attributes.get(STRINGS, ArrayAttr([]))
    if not isinstance(found, ArrayAttr) or not all(isinstance(text, StringAttr) for text in found.data):
        raise UnspoolError(f"the module's {STRINGS} must be a list of strings")
    return [text.data for text in found.data]


PART = "onnx.part"
