"""Interprets scalar code of the loops stage on integers, and fails on any misuse of memory.

Native code would hide a leak, a second free, a read of freed or unwritten memory, or a write to an argument.
"""

import math
import operator

import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.builtin import DYNAMIC_INDEX

from unspool.dialects.core import elements, signature

_BINARY = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "divui": operator.floordiv,
    "floordivsi": operator.floordiv,
    "remui": operator.mod,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "minsi": min,
    "maxsi": max,
}
_COMPARISONS = {"eq": operator.eq, "ne": operator.ne, "slt": operator.lt, "sge": operator.ge, "sgt": operator.gt}


class Allocation:
    def __init__(self, cells, writable):
        self.cells, self.writable, self.live = cells, writable, True


class View:
    def __init__(self, allocation, shape):
        assert math.prod(shape) == len(allocation.cells), "a view of another size"
        self.allocation, self.shape = allocation, tuple(shape)

    @staticmethod
    def of(array):
        return View(Allocation(array.ravel().tolist(), writable=False), array.shape)

    def cells(self, writing=False):
        assert self.allocation.live, "use after free"
        assert self.allocation.writable or not writing, "write to an argument or a constant"
        return self.allocation.cells

    def position(self, indices):
        return int(np.ravel_multi_index(indices, self.shape)) if indices else 0


def _filled(static, dynamic):
    rest = iter(dynamic)
    return [next(rest) if size == DYNAMIC_INDEX else size for size in static]


class StrictInterpreter:
    def __init__(self, module):
        self.function = signature.main_function(module)
        self.globals = {op.sym_name.data: op.initial_value for op in module.ops if op.name == "memref.global"}
        self.values, self.allocations, self.copied_elements = {}, [], 0

    def run(self, *arguments):
        given = [View.of(a) if isinstance(a, np.ndarray) else a for a in arguments]
        results = self.block(self.function.body.block, given)
        returned = [id(result.allocation) for result in results]
        assert sorted(returned) == sorted(id(a) for a in self.allocations if a.live), "a leak, or a shared result"
        return [np.array(result.cells(), np.int64).reshape(result.shape) for result in results]

    def block(self, block, arguments):
        self.values.update(zip(block.args, arguments, strict=True))
        for op in block.ops:
            operands = [self.values[operand] for operand in op.operands]
            if op is block.last_op:
                return operands
            dialect, name = op.name.split(".")
            results = getattr(self, dialect)(name, op, operands)
            self.values.update(zip(op.results, results if dialect == "scf" else [results]))

    def arith(self, name, op, operands):
        match name:
            case "constant":
                return op.value.value.data & 1 if str(op.result.type) == "i1" else op.value.value.data
            case "index_cast":
                return operands[0]
            case "select":
                return operands[1] if operands[0] else operands[2]
            case "cmpi":
                return _COMPARISONS[arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]](*operands)
        return (_BINARY[name](*operands) + 2**63) % 2**64 - 2**63

    def memref(self, name, op, operands):
        match name, operands:
            case "alloc", sizes:
                shape = _filled(op.memref.type.get_shape(), sizes)
                self.allocations.append(Allocation([None] * math.prod(shape), writable=True))
                return View(self.allocations[-1], shape)
            case "dealloc", [view]:
                view.cells(writing=True)
                view.allocation.live = False
            case "get_global", []:
                return View.of(elements.array_of(self.globals[op.name_.root_reference.data]))
            case "dim", [view, axis]:
                return view.shape[axis]
            case "reinterpret_cast", [view, *sizes]:
                return View(view.allocation, _filled(op.static_sizes.get_values(), sizes))
            case "load", [view, *indices]:
                value = view.cells()[view.position(indices)]
                assert value is not None, "read of unwritten memory"
                return value
            case "store", [value, view, *indices]:
                view.cells(writing=True)[view.position(indices)] = value
            case "copy", [source, target]:
                assert source.shape == target.shape
                target.cells(writing=True)[:] = source.cells()
                self.copied_elements += len(source.cells())
            case _:
                raise NotImplementedError(op.name)

    def scf(self, name, op, operands):
        if name == "if":
            region = op.regions[not operands[0]]
            return self.block(region.block, []) if region.blocks else []
        if name == "while":
            while True:
                again, *carried = self.block(op.before_region.block, operands)
                if not again:
                    return carried
                operands = self.block(op.after_region.block, carried)
        # Backwards, so that a parallel loop that depends on its order shows.
        indices, carried = range(*operands[:3]), operands[3:]
        for index in reversed(indices) if name == "parallel" else indices:
            carried = self.block(op.body.block, [index, *carried])
        return carried
