"""A model with its clumsy spellings undone, as ONNX again."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from onnx import ModelProto
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerType, ModuleOp

from unspool.dialects import onnx
from unspool.dialects.core import provenance, signature
from unspool.dialects.core.errors import UnspoolError
from unspool.dialects.onnx.bookkeeping import SPARSE
from unspool.forks import without_forks
from unspool.frontends import loading, programs
from unspool.frontends.model_files import ModelLike, name_of
from unspool.frontends.onnx import exporter, importer
from unspool.frontends.onnx.input_shapes import Shapes, fix_sizes, restore_size_names
from unspool.passes.analysis.shapes import yielded
from unspool.passes.onnx_rewrites.registry import checked_names
from unspool.passes.onnx_rewrites.rewriter import History
from unspool.passes.onnx_rewrites.simplify import simplify
from unspool.passes.standard_ops import to_standard_ops


def load_onnx_stage(source: ModelLike, keep_inputs: bool | Collection[str] = False) -> ModuleOp:
    """A module of its own for a model, or for MLIR text or a module of the `onnx` stage."""
    programs.refuse_program(source)
    if not isinstance(source, ModuleOp) and not loading.is_mlir_file(source):
        return importer.import_onnx(source, keep_inputs=keep_inputs)
    module = loading.load(source)
    if later := {op.name for op in module.walk() if op.dialect_name() not in ("builtin", "func", "onnx")}:
        what = "the module" if isinstance(source, ModuleOp) else name_of(source)
        raise UnspoolError(f"{what} is past the onnx stage: it has {min(later)}")
    return module


@contextmanager
def sized(
    module: ModuleOp, shapes: Shapes | None, *, ignore_size_names: bool = False, trust_size_names: bool = False
) -> Iterator[None]:
    """Fix the sizes of inputs. Names that are not trusted come back after the block, so that the file keeps them."""
    originals = signature.inputs(signature.main_function(module))
    if not trust_size_names:
        exporter.require_no_assumption(module)
    # A size that is fixed on every input of its name is no assumption: the file declares it, and runtimes check that.
    fix_sizes(module, shapes, ignore_size_names=ignore_size_names)
    if not trust_size_names:
        fix_sizes(module, None, ignore_size_names=True)
    yield
    if ignore_size_names or not trust_size_names:
        restore_size_names(module, originals)


def rewrite(
    module: ModuleOp,
    disable: Iterable[str],
    opset: int | None,
    history: History | None = None,
    *,
    standard_ops: bool = False,
) -> None:
    """Apply the rewrites, at the module's opset or a newer one."""
    disabled = checked_names(disable)
    # Old forms are converted with fewer extra nodes once the rewrites have found their ranks.
    simplify(module, disabled, history)
    if opset is not None:
        try:
            version = operator.index(opset)
        except TypeError:
            raise UnspoolError(f"the opset must be an integer, not {opset!r}") from None
        onnx.raise_opset(module, version)
        simplify(module, disabled, history)
    if standard_ops:
        to_standard_ops(module)
        simplify(module, disabled, history)


def _require_names(rename: object) -> None:
    if not isinstance(rename, Mapping) or not all(isinstance(name, str) for name in (*rename, *rename.values())):
        raise UnspoolError("rename must be a dictionary from old names to new ones")


def optimize(
    source: ModelLike,
    shapes: Shapes | None = None,
    *,
    rename: Mapping[str, str] | None = None,
    disable: Iterable[str] = (),
    opset: int | None = None,
    keep_inputs: bool | Collection[str] = False,
    ignore_size_names: bool = False,
    standard_ops: bool = False,
    trust_size_names: bool = False,
) -> ModelProto:
    """A model that computes the same as `source`, after every rewrite of docs/rewrites.md. `source` is left as it is.

    `source` is a path (.onnx, or .mlir of the `onnx` stage), bytes, a ModelProto or a ModuleOp. `shapes` fixes the
    sizes of inputs, and `rename` maps old names of tensors to new ones; both use the names in `source`. `disable` names
    rewrites to leave out. `opset` raises the opset, which otherwise stays. An input that has an initializer becomes a
    constant, unless `keep_inputs` is True or names it. A file has no checks, so input sizes of one name are taken as
    equal only with `trust_size_names`. With `ignore_size_names`, `shapes` fixes no other size of the same name.
    `standard_ops` writes ONNX Runtime's own ops as standard ones, which raises the opset to 18 if it is lower.
    """
    module = load_onnx_stage(source, keep_inputs)
    with without_forks(), sized(module, shapes, ignore_size_names=ignore_size_names, trust_size_names=trust_size_names):
        if rename:
            _require_names(rename)
            exporter.rename(module, rename)
        rewrite(module, disable, opset, standard_ops=standard_ops)
    return exporter.export_onnx(module, trust_size_names=trust_size_names)


class Census(NamedTuple):
    nodes: Counter[str]
    """By op, subgraphs included."""
    weight_bytes: int


def _stored_bytes(value: DenseIntOrFPElementsAttr) -> int:
    """A file has two or four of the narrowest integers in a byte, where a module has one."""
    element = value.get_element_type()
    bits = element.bitwidth if isinstance(element, IntegerType) and element.bitwidth in (2, 4) else 8
    return (len(value.data.data) * bits + 7) // 8


def census(module: ModuleOp, exported: bool) -> Census:
    """What a module was imported from, or what it will be once `exported`, which makes constants initializers."""
    nodes = Counter[str]()
    size = 0
    for op in module.walk():
        if isinstance(op, onnx.ConstantOp):
            value = op.attributes.get("value")
            size += _stored_bytes(value) if isinstance(value, DenseIntOrFPElementsAttr) else 0
            was_node = any(origin.op_type == "Constant" for origin in provenance.origins(op.location))
            nodes["Constant"] += SPARSE in op.attributes if exported else was_node
        elif isinstance(op, onnx.OnnxOp):
            nodes[op.op_type] += 1
        elif exported and isinstance(op, onnx.YieldOp):
            own = {value for value in op.operands if value.owner.parent is op.parent}
            nodes["Identity"] += len(op.operands) - len(own)
    if exported:
        # A value has one name, so each further name that it has among the inputs and outputs is a copy.
        function = signature.main_function(module)
        values = (*function.args, *yielded(function.body.block))
        names = {port.name for port in (*signature.inputs(function), *signature.outputs(function))}
        nodes["Identity"] += len(names) - len(set(values))
    return Census(+nodes, size)
