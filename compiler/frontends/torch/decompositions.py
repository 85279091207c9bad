"""Which operators PyTorch takes apart before the import: all that it can, but for those that have a lowering."""

from __future__ import annotations

import copy
import operator
import warnings
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import TYPE_CHECKING

import torch as pytorch
from torch._decomp import decomposition_table
from torch._ops import OpOverload
from torch.export import ExportedProgram
from torch.export.exported_program import _override_composite_implicit_decomp

from unspool.dialects.core.errors import UnspoolError, printable
from unspool.frontends.torch import four_bit_products, own_decompositions
from unspool.passes.aten_to_torch import registry, scalars
from unspool.passes.aten_to_torch.ops.strides import READ_STORAGE

if TYPE_CHECKING:
    from torch.fx.node import Target

Table = dict[OpOverload, Callable[..., object]]
_COMPOSITE = pytorch._C.DispatchKey.CompositeImplicitAutograd


def name_of(target: Target) -> str:
    """As in "aten.add.Tensor"."""
    return str(target) if isinstance(target, OpOverload) else getattr(target, "__name__", str(target))


def kept_as(target: Target, keep: Collection[str]) -> str | None:
    spellings = registry.spellings(str(target)) if isinstance(target, OpOverload) else []
    return next((name for name in spellings if name in keep), None)


def reads_storage(target: Target) -> bool:
    return isinstance(target, OpOverload) and str(target).split(".")[1] in READ_STORAGE


def is_taken_whole(target: OpOverload, keep: Collection[str]) -> bool:
    if target._schema.is_mutable:
        return False
    name = str(target)
    has_own = registry.find(name) or (registry.find(name, registry.COMPLEX_LOWERINGS) and _is_only_complex(target))
    return bool(has_own or registry.find_extension(name) or kept_as(target, keep))


def _is_only_complex(target: OpOverload) -> bool:
    return str(target).split(".")[1] in ("complex", "polar", "view_as_real", "view_as_complex") or "fft" in str(target)


def calls(module: pytorch.fx.GraphModule) -> Iterator[pytorch.fx.Node]:
    """Those of its subgraphs too."""
    graphs = (inner.graph for inner in module.modules() if isinstance(inner, pytorch.fx.GraphModule))
    return (node for graph in graphs for node in graph.nodes if node.op == "call_function")


@cache
def _all_of_aten() -> Table:
    """Those to Core ATen come first. The others lead to primitives."""
    every = {op: how for op, how in decomposition_table.items() if isinstance(op, OpOverload)}
    every |= pytorch.export.default_decompositions().materialize()
    every |= own_decompositions.TABLE
    every[four_bit_products.OPERATOR] = four_bit_products.decomposition
    return {op: how for op, how in every.items() if op.namespace == "aten"}


def table_for(module: pytorch.fx.GraphModule, keep: Collection[str] = ()) -> Table:
    return table_of([node.target for node in calls(module)], keep)


def table_of(targets: Collection[Target], keep: Collection[str]) -> Table:
    others = {target for target in targets if getattr(target, "namespace", "aten") != "aten"}
    composites = {
        op: partial(op._op_dk, _COMPOSITE)
        for op in others
        if isinstance(op, OpOverload) and op.has_kernel_for_dispatch_key(_COMPOSITE)
    }
    return {op: how for op, how in (_all_of_aten() | composites).items() if not is_taken_whole(op, keep)}


def keeping_quantized_weights() -> AbstractContextManager[None]:
    """AOTAutograd takes apart every composite operator, and frozen weights of torchao would then fold into floats."""
    found = getattr(pytorch.ops.torchao, "dequantize_affine", None)
    return _override_composite_implicit_decomp({found.default: lambda *_, **__: NotImplemented} if found else {})


def spell_out_higher_order(module: pytorch.fx.GraphModule) -> None:
    """No table can decompose a higher-order operator, but the next trace goes into a function that is in its place."""
    for node in calls(module):
        if spelling := own_decompositions.HIGHER_ORDER.get(name_of(node.target)):
            node.target = spelling
            node.graph.owning_module.recompile()


def _editable(program: ExportedProgram) -> ExportedProgram:
    """With its own graph and its own tables of the same weights."""
    tables = {"state_dict": dict(program.state_dict), "constants": dict(program.constants)}
    module = copy.deepcopy(program.graph_module)
    for node, original in zip(module.graph.nodes, program.graph.nodes):
        node.name = original.name  # The copy avoids Python's own names, such as "input", and the signature does not.
    return program._update(module, program.graph_signature, **tables)


def _join_aliases(program: ExportedProgram) -> None:
    """Read each weight under the first of its names. PyTorch cannot decompose a change to one that has several.

    A static cache of transformers is such: a buffer, and a constant through which the layer writes.
    """
    first: dict[tuple[Hashable, ...], pytorch.fx.Node] = {}
    for spec, node in zip(program.graph_signature.input_specs, program.graph.find_nodes(op="placeholder")):
        table = program.state_dict if spec.target in program.state_dict else program.constants
        weight = table.get(spec.target)
        if type(weight) is not pytorch.Tensor or weight.layout != pytorch.strided or not weight.numel():
            continue
        original = first.setdefault((weight.data_ptr(), weight.dtype, weight.shape, weight.stride()), node)
        if original is not node:
            node.replace_all_uses_with(original)
            table[spec.target] = pytorch.empty_like(weight)
    program.graph_module.recompile()


def decomposed(program: ExportedProgram, keep: Collection[str]) -> ExportedProgram:
    """The program without mutation, and with the operators that have no lowering spelled by others."""

    def is_ready(target: Target) -> bool:
        if isinstance(target, OpOverload):
            return is_taken_whole(target, keep) and not reads_storage(target)
        return target is operator.getitem or scalars.function_named(name_of(target)) is not None

    if all(is_ready(node.target) for node in calls(program.graph_module)):
        return program
    try:
        with warnings.catch_warnings(action="ignore"), pytorch.no_grad():
            program = _editable(program)
            spell_out_higher_order(program.graph_module)
            _join_aliases(program)
            return program.run_decompositions(table_for(program.graph_module, keep))
    except Exception as error:  # PyTorch raises every kind
        reason = printable(str(error).strip().partition("\n")[0])
        raise UnspoolError(f"PyTorch cannot decompose the program: {type(error).__name__}: {reason}") from error
