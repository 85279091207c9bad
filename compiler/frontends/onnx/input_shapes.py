"""Fixing the sizes of a model's inputs, and ignoring their names."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace

from xdsl.dialects import func, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp, StringAttr, TensorType
from xdsl.ir import Attribute, Block
from xdsl.rewriter import InsertPoint, Rewriter

from unspool.dialects import onnx
from unspool.dialects.core import signature
from unspool.dialects.core.errors import UnspoolError, quoted, require_known
from unspool.dialects.core.signature import Port
from unspool.dialects.onnx import types
from unspool.dialects.onnx.bookkeeping import RELIES_ON_NAMES
from unspool.dialects.onnx.building import set_types
from unspool.dialects.onnx.limits import MAX_RANK

Shapes = Mapping[str, Sequence[int | None]]


def fix_sizes(module: ModuleOp, shapes: Shapes | None, *, ignore_size_names: bool) -> None:
    """Apply what the user said of sizes. Names go first, since fixing a named size fixes all of that name."""
    if ignore_size_names:
        _forget_size_names(module)
    if shapes:
        fix_shapes(module, shapes)


def fix_shapes(module: ModuleOp, shapes: Shapes) -> None:
    """Give inputs of a module of the `onnx` or `torch` stage these sizes; None or -1 leaves one as it is.

    Fixing a named size fixes it on every input.
    """
    function = signature.main_function(module)
    is_onnx = _is_at_onnx_stage(function)
    if not is_onnx and not any(op.dialect_name() == "torch" for op in function.walk()):
        raise UnspoolError("shapes can be fixed only at the onnx and torch stages, and this module is past them")
    ports = signature.inputs(function)
    by_name = {port.name: port for port in ports}
    named: dict[str, tuple[int, str]] = {}
    require_known("input", shapes, by_name)
    for name, sizes in shapes.items():
        port = by_name[name]
        sizes = [*sizes, 2] if port.attributes.get("onnx.part") == StringAttr("pairs") else sizes
        by_name[name] = replace(port, type=_fixed_type(port, sizes))
        shape = types.shape_of(by_name[name].type) or ()
        for axis, label in port.size_names.items():
            if signature.identifies_a_size(label) and axis < len(shape) and shape[axis] >= 0:
                size, source = named.setdefault(label, (shape[axis], name))
                if size != shape[axis]:
                    both = f"{size} in {quoted(source)} and {shape[axis]} in {quoted(name)}"
                    raise UnspoolError(f"the size {quoted(label)} cannot be {both}")
    values = {label: size for label, (size, _) in named.items()}
    arguments = [_substituted(by_name[port.name] if port.name in shapes else port, values) for port in ports]
    body = function.body.block
    if not is_onnx:
        _cast_arguments(body, arguments)
        signature.set_signature(function, arguments, signature.outputs(function))
        return
    set_types(body.args, [port.type for port in arguments])
    onnx.refresh_types(body)
    end = body.last_op
    assert end is not None
    results = []
    for port, value in zip(signature.outputs(function), end.operands):
        claimed = types.refine(value.type, _substituted(port, values).type)
        # func.return must give exactly the signature's types.
        results.append(_substituted(replace(port, type=claimed if isinstance(end, onnx.ReturnOp) else value.type), {}))
    signature.set_signature(function, arguments, results)


def _cast_arguments(body: Block, ports: Sequence[Port]) -> None:
    """The ops keep their types. The analysis sees through the casts, so the next stage has the fixed sizes."""
    for argument, port in zip(body.args, ports):
        if argument.type != port.type:
            cast = tensor.CastOp.create(result_types=[argument.type])
            argument.replace_all_uses_with(cast.dest)
            set_types([argument], [port.type])
            cast.operands = [body.args[argument.index]]
            Rewriter.insert_op(cast, InsertPoint.at_start(body))


def relies_on_size_names(module: ModuleOp) -> bool:
    """Whether passes have already taken input sizes of one name as equal."""
    function = signature.main_function(module)
    if not signature.shares_size_names(function):
        return False
    return RELIES_ON_NAMES in function.attributes or not _is_at_onnx_stage(function)


def _forget_size_names(module: ModuleOp) -> None:
    """Take the names off the inputs' sizes, so that no two are taken as equal."""
    if relies_on_size_names(module):
        raise UnspoolError("the size names cannot be ignored: this module was made on the strength of them")
    function = signature.main_function(module)
    unnamed = [_named(port, {}) for port in signature.inputs(function)]
    signature.set_signature(function, unnamed, signature.outputs(function))


def restore_size_names(module: ModuleOp, originals: Sequence[Port]) -> None:
    """Give back the names that `fix_sizes` took off, to the sizes that are still unknown."""
    function = signature.main_function(module)
    ports = zip(signature.inputs(function), originals, strict=True)
    named = [_substituted(_named(port, original.size_names), {}) for port, original in ports]
    signature.set_signature(function, named, signature.outputs(function))


def _is_at_onnx_stage(function: func.FuncOp) -> bool:
    return all(op.dialect_name() in ("onnx", "func") for op in function.walk())


def _named(port: Port, names: Mapping[int, str]) -> Port:
    attributes = {key: found for key, found in port.attributes.items() if key != signature.DIM_PARAMS}
    if names:
        attributes[signature.DIM_PARAMS] = signature.dim_params(names)
    return replace(port, attributes=attributes)


def _fixed_type(port: Port, sizes: Sequence[int | None]) -> Attribute:
    where = f"input {quoted(port.name)}"
    if not isinstance(port.type, types.AnyTensor):
        raise UnspoolError(f"{where} is not a tensor, so it has no shape to fix")
    try:
        wanted = [-1 if size is None else operator.index(size) for size in sizes]
    except TypeError:
        raise UnspoolError(f"the shape for {where} must be a sequence of integers, not {sizes!r}") from None
    if len(wanted) > MAX_RANK or not all(-1 <= size < 1 << 63 for size in wanted):
        raise UnspoolError(f"{where} cannot have the shape {wanted}")
    declared = types.shape_of(port.type)
    if declared is None:
        declared = (DYNAMIC_INDEX,) * len(wanted)
    if len(declared) != len(wanted):
        raise UnspoolError(f"{where} has {len(declared)} dimensions, but the shape {wanted} has {len(wanted)}")
    for axis, (old, new) in enumerate(zip(declared, wanted)):
        if old != new and min(old, new) >= 0:
            raise UnspoolError(f"{where} has the fixed size {old} on axis {axis}, so it cannot be {new}")
    return types.tensor_of(port.type.element_type, [old if new < 0 else new for old, new in zip(declared, wanted)])


def _substituted(port: Port, values: Mapping[str, int]) -> Port:
    """The port with these named sizes filled in, and with names only for the sizes that are still unknown."""
    if not isinstance(port.type, TensorType):
        return port
    names = port.size_names
    shape = [
        size if size >= 0 else values.get(names.get(axis, ""), size) for axis, size in enumerate(port.type.get_shape())
    ]
    left = {axis: name for axis, name in names.items() if axis < len(shape) and shape[axis] < 0}
    return replace(_named(port, left), type=types.tensor_of(port.type.element_type, shape))
