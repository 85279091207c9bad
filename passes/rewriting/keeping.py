"""The `keep-ops` pass, which marks what the user wants whole, and the calls that such ops become."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, FunctionType, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.passes import ModulePass

from unspool.dialects import torch
from unspool.dialects.core import elements, kept, signature
from unspool.dialects.core.builder import INDEX
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.dialects.core.walking import all_ops
from unspool.dialects.torch import Tensor
from unspool.passes.rewriting.remarks import Topic, remark


def _name_of_node(op: Operation) -> str | None:
    op_type = getattr(op, "op_type", None)
    if op_type is None or op_type == "Constant":
        return None
    domain = op.domain  # type: ignore[attr-defined]
    return f"{domain}.{op_type}" if domain else op_type


def standard_ops() -> set[str]:
    from onnx.defs import get_all_schemas

    return {f"{schema.domain}.{schema.name}".lstrip(".") for schema in get_all_schemas()} - {"Constant"}


def _is_qualified(name: str) -> bool:
    """As a custom op is, and an operator of PyTorch."""
    return "." in name or "::" in name


def _require_known(names: Collection[str], present: Collection[str]) -> None:
    """A name that this model merely lacks is no error, so that a back end can have one list for all models."""
    known = {*present, *kept.COMPOSITES, *standard_ops()}
    by_lower_case = {name.lower(): name for name in sorted(known)}
    for name in names:
        close = [by_lower_case[found] for found in difflib.get_close_matches(name.lower(), by_lower_case, 1, 0.8)]
        could_be_custom = _is_qualified(name) and not (close and close[0] in present)
        if name not in known and not could_be_custom:
            hint = f"did you mean {quoted(close[0])}?" if close else f"the composites are {', '.join(kept.COMPOSITES)}"
            raise UnspoolError(f"cannot keep {quoted(name)}: it is no composite and no ONNX op; {hint}")


def keep_ops(module: ModuleOp, names: Collection[str]) -> None:
    ops = all_ops(module)
    nodes = {op: name for op in ops if (name := _name_of_node(op))}
    present = {*nodes.values(), *filter(None, map(kept.kept_name, ops))}
    _require_known(names, present)
    composites = [name for name in kept.COMPOSITES if name in names]
    missing = [name for name in names if name not in present]

    is_lowered = any(op.name.startswith(("linalg.", "kernel.", "memref.")) for op in ops) or kept.declarations(module)
    is_past_onnx = is_lowered or any(op.name.startswith("torch.") for op in ops)
    too_late = [
        name for name in missing if is_lowered or (is_past_onnx and name not in composites and not _is_qualified(name))
    ]
    if too_late and not present:
        raise UnspoolError(f"cannot keep {quoted(too_late[0])}: the module is lowered past it; keep it from the start")

    for op, name in nodes.items():
        if name in names:
            op.attributes[kept.KEPT] = StringAttr(name)
    if composites and not is_lowered:
        wanted = sorted({*composites, *kept.wanted_composites(module)})
        module.attributes[kept.WANTED] = ArrayAttr(map(StringAttr, wanted))
    for name in missing:
        if is_lowered or name not in composites:
            remark(module, Topic.KEEP, f"the model has no {name}")


@dataclass(frozen=True)
class KeepOps(ModulePass):
    """Mark the ONNX ops and the composites in `names`, so that each becomes a call of a declared function."""

    name = "keep-ops"

    names: tuple[str, ...] = ()

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        keep_ops(op, self.names)


class Declarations:
    """The functions that kept ops call: one for each name, set of attributes and signature."""

    def __init__(self, module: ModuleOp) -> None:
        self._module = module
        self._taken = {op.get_attr_or_prop("sym_name") for op in module.ops}
        self._declared: dict[object, func.FuncOp] = {}

    def call(
        self,
        description: Mapping[str, Attribute],
        inputs: Sequence[Tensor],
        sizes: Sequence[SSAValue],
        results: Sequence[Tensor],
    ) -> Sequence[SSAValue]:
        """Build a call with the current builder, at the `linalg` stage."""
        builder = torch.builder()
        arguments = [*map(_port, inputs), *[signature.Port("", INDEX, {})] * len(sizes)]
        outputs = list(map(_port, results))
        ports = ([(port.type, *port.attributes.values()) for port in side] for side in (arguments, outputs))
        key = tuple(description.items()), *map(tuple, ports)
        if key not in self._declared:
            self._declared[key] = self._declare(description, arguments, outputs)
        values = [*(torch.value_with_shape(x, x.shape) for x in inputs), *sizes]
        callee = SymbolRefAttr(self._declared[key].sym_name)
        return builder.emit(func.CallOp, values, *(port.type for port in outputs), callee=callee).results

    def _declare(
        self, description: Mapping[str, Attribute], inputs: Sequence[signature.Port], outputs: Sequence[signature.Port]
    ) -> func.FuncOp:
        stem = re.sub(r"\W", "_", kept.to_python(description[kept.KEPT]), flags=re.ASCII)
        name = stem
        number = 0
        while StringAttr(name) in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(StringAttr(name))
        declaration = func.FuncOp(name, FunctionType.from_lists([], []), Region(), "private")
        signature.set_signature(declaration, inputs, outputs)
        declaration.attributes |= description
        self._module.body.block.add_op(declaration)
        return declaration


def _port(x: Tensor) -> signature.Port:
    stored = elements.storage_type(x.dtype)
    element = elements.element_type(x.dtype)
    return signature.Port(
        "", elements.tensor_type(stored, x.shape), {} if stored == element else {signature.TYPE: element}
    )
