"""The first node at which two modules of any stage differ. Locations tell which of their values stand for one node."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from xdsl.dialects import func, memref
from xdsl.dialects.builtin import LocationAttr, MemRefType, ModuleOp, StringAttr, TensorType, UnrankedTensorType
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue
from xdsl.traits import SymbolTable

from unspool.dialects import torch
from unspool.dialects.core import calling, elements, provenance, signature
from unspool.dialects.core.builder import Builder
from unspool.dialects.core.elements import Array
from unspool.dialects.core.errors import Refusal
from unspool.dialects.core.walking import all_ops
from unspool.passes.linalg_to_loops import buffers

if TYPE_CHECKING:
    from unspool.inspection.tolerance import Compare

Run = Callable[[ModuleOp], Sequence[Any]]

_WRITTEN_OPERAND = {
    "memref.store": 1,
    "memref.copy": 1,
    "vector.store": 1,
    "vector.maskedstore": 0,
    "vector.scatter": 0,
}
_WITHOUT_NEWS = ("tensor.empty", "bufferization.to_buffer")


class _Probe(NamedTuple):
    location: LocationAttr
    values: Array
    is_final: bool
    """Whether it is the last that its node computes, and so should be an output of that node."""

    @property
    def nodes(self) -> list[Attribute]:
        return list(provenance.parts(self.location))


def _written(op: Operation) -> Iterator[SSAValue]:
    """The buffers from outside `op` that it writes to."""
    for inner in all_ops(op):
        found: Sequence[SSAValue] = ()
        if inner.name in _WRITTEN_OPERAND:
            found = [inner.operands[_WRITTEN_OPERAND[inner.name]]]
        elif inner.name.startswith("linalg."):
            found = getattr(inner, "outputs", ())
        elif isinstance(inner, func.CallOp) and (callee := SymbolTable.lookup_symbol(inner, inner.callee)) is not op:
            arguments = _written(callee) if callee else ()
            found = [inner.operands[value.index] for value in arguments if isinstance(value, BlockArgument)]
        for value in found:
            while isinstance(view := value.owner, Operation) and op.is_ancestor(view) and _is_view(view):
                value = view.operands[0]
            if isinstance(op, func.FuncOp) or not op.is_ancestor(value.owner):
                yield value


def _is_view(op: Operation) -> bool:
    return op.name.startswith("memref.") and any(isinstance(found, MemRefType) for found in op.operand_types[:1])


def _snapshot(buffer: SSAValue, builder: Builder) -> SSAValue:
    """A buffer is used again for other values."""
    assert isinstance(buffer.type, MemRefType)
    copy = buffers.allocate(buffer.type, torch.shape_of_type(buffer))
    builder.emit(memref.CopyOp, (buffer, copy))
    return copy


def _can_be_output(value: SSAValue) -> bool:
    try:
        elements.dtype_of(value.type)
    except Refusal:
        return False
    return isinstance(value.type, TensorType | UnrankedTensorType | MemRefType)


def _values_of(op: Operation, *, has_buffers: bool) -> list[SSAValue]:
    if has_buffers:
        found = [*dict.fromkeys(_written(op)), *(op.results if isinstance(op, func.CallOp) else ())]
    else:
        found = list(op.results) if op.operands and op.name not in _WITHOUT_NEWS else []
    return list(filter(_can_be_output, found))


def _probes(module: ModuleOp, run: Run) -> list[_Probe]:
    """The values of the main function, in the order in which they are computed."""
    module = module.clone()
    calling.record(module, calling.Convention())  # Its outputs are no longer those of a program.
    main = signature.main_function(module)
    *body, end = main.body.block.ops
    has_buffers = any(isinstance(found, MemRefType) for found in main.function_type.outputs)
    found = [(op, values) for op in body if (values := _values_of(op, has_buffers=has_buffers))]
    last_of_node = {node: op for op, _ in found for node in provenance.parts(op.location)}

    exposed = []
    described = []
    with Builder() as builder:
        for op, values in found:
            if nodes := list(provenance.parts(op.location)):
                assert op.next_op is not None
                builder.before(op.next_op)
                exposed += [_snapshot(value, builder) for value in values] if has_buffers else values
                described += [(op.location, last_of_node[nodes[-1]] is op)] * len(values)
    if not exposed:
        return []
    end.operands = exposed
    names = (f"probe_{number}" for number in range(len(exposed)))
    ports = [signature.Port(name, x.type, {signature.NAME: StringAttr(name)}) for name, x in zip(names, exposed)]
    signature.set_signature(main, signature.inputs(main), ports)
    return [_Probe(location, values, is_final) for (location, is_final), values in zip(described, run(module))]


def _compared(found: Array, expected: Array, compare: Compare, *, in_any_order: bool) -> str | None:
    """From `linalg` on integers have no sign, and a kernel may store its axes in any order."""
    if found.dtype != expected.dtype and "float" not in (found.dtype.name + expected.dtype.name):
        found = found.astype(expected.dtype)
    how = compare(found.reshape(expected.shape), expected)
    if how and in_any_order and compare(np.sort(found, None), np.sort(expected, None)) is None:
        return None
    return how


def first_to_differ(
    module: ModuleOp, run: Run, reference: ModuleOp, run_reference: Run, compare: Compare
) -> tuple[LocationAttr, str] | None:
    """Where `module` first differs from `reference`, which is of the same stage or an earlier one, and how."""
    expected = ((probe.nodes[-1], probe.values) for probe in _probes(reference, run_reference))
    return first_unexpected(module, run, expected, compare)


def first_unexpected(
    module: ModuleOp, run: Run, expected: Iterable[tuple[Attribute, Array]], compare: Compare
) -> tuple[LocationAttr, str] | None:
    """The same, where each expected value is given with the location of its node."""
    in_any_order = any(op.name.startswith(("kernel.", "memref.")) for op in all_ops(module))
    of_node = defaultdict(list)
    for node, values in expected:
        of_node[node].append(values)

    # An op may have several results, each the output of another of its nodes.
    for probe in _probes(module, run):
        alike = [x for node in probe.nodes for x in of_node[node] if _are_comparable(probe.values, x)]
        if probe.is_final and any(_are_comparable(probe.values, x) for x in of_node[probe.nodes[-1]]):
            hows = [_compared(probe.values, x, compare, in_any_order=in_any_order) for x in alike]
            if all(hows):
                return probe.location, hows[-1] or ""
    return None


def _are_comparable(a: Array, b: Array) -> bool:
    return a.size == b.size and (a.dtype == b.dtype or "float" not in (a.dtype.name + b.dtype.name))


class Readers:
    """Remembers what each op reads, so that what a pass puts in its place can be given its location."""

    def __init__(self, module: ModuleOp) -> None:
        self._module = module
        self._locations = {op: [getattr(x.owner, "location", None) for x in op.operands] for op in all_ops(module)}

    def locate_new_ops(self) -> None:
        """An op that changed inside, or that has a location of its own, needs nothing."""
        for op in reversed(all_ops(self._module)):
            before = self._locations.get(op, ())
            for position, value in enumerate(op.operands):
                if isinstance(new := value.owner, Operation) and new.location == provenance.UNKNOWN:
                    replaced = before[position] if position < len(before) else None
                    new.location = replaced or op.location
