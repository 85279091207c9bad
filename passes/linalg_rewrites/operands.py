"""Rewrites of what a structured op reads and writes, so that a kernel sees each tensor as it lies in memory."""

from __future__ import annotations

from xdsl.dialects import arith, tensor
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, TensorType
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.ops import FillOp
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineExpr, AffineMap

from unspool.dialects.core import dims, elements
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import yielded
from unspool.passes.builders.nests import evaluate_affine
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_builder.structured import empty, filled, read, tabulate
from unspool.passes.linalg_rewrites.editing import RESHAPES, Editor, is_constant
from unspool.passes.linalg_rewrites.generics import Access, accesses, copied_access, is_product, rebuilt, reduced_loops
from unspool.passes.rewriting.dead_code import erase, remove_dead_code

_ZERO = AffineConstantExpr(0)


def _gives_every_loop_a_size(operands: list[Access]) -> bool:
    loops = {loop for access in operands for loop in access.loops}
    return loops >= set(range(operands[-1].indexing.num_dims))


def _with_operands(editor: Editor, op: LinalgStructuredOperation, operands: list[Access]) -> None:
    editor.builder.before(op)
    editor.replace_op(op, rebuilt(op, operands).results)


def fold_moved_constant(editor: Editor, op: Operation) -> None:
    """Only weights that are constant are packed at compile time."""
    if not op.operands or not is_constant(op.operands[0]) or len(op.results) != 1:
        return
    x = editor.analysis.tensor(op.operands[0])
    if isinstance(op, RESHAPES) and dims.is_static(*(shape := editor.shape(op.results[0]))):
        editor.builder.before(op)
        editor.replace_op(op, [x.reshape(*shape)])
    elif (source := copied_access(op)) and set(source.loops) == set(range(source.indexing.num_dims)):
        require(x.rank == source.indexing.num_dims, "it takes a diagonal")
        editor.builder.before(op)
        editor.replace_op(op, [x.permute(*map(source.loops.index, range(x.rank)))])


def drop_unused_results(editor: Editor, op: Operation) -> None:
    """torch-mlir finds the index of each maximum, even for a softmax."""
    if not isinstance(op, LinalgStructuredOperation) or len(op.results) < 2:
        return
    block = op.body.block
    used = [result.first_use is not None for result in op.results]
    kept = [value for value, is_used in zip(yielded(block), used) if is_used]
    unused = [argument for argument, is_used in zip(block.args[len(op.inputs) :], used) if not is_used]
    require(kept and unused and not _inputs_of(kept) & set(unused), "every result is needed")
    operands = [access for access, argument in zip(accesses(op), block.args) if argument not in unused]
    require(_gives_every_loop_a_size(operands), "it gives the size of a loop")

    assert block.last_op is not None
    block.last_op.operands = kept
    remove_dead_code(op)
    require(all(argument.first_use is None for argument in unused), "its body has an effect")
    for argument in unused:
        block.erase_arg(argument)
    editor.builder.before(op)
    results = iter(rebuilt(op, operands).results)
    for old, is_used in zip(op.results, used):
        if is_used:
            editor.replace(old, next(results))
    erase(op)


def _inputs_of(values: list[SSAValue]) -> set[SSAValue]:
    """All that goes into these values of a body."""
    found: set[SSAValue] = set()
    pending = list(values)
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            if isinstance(op := value.owner, Operation) and isinstance(op.parent_op(), LinalgStructuredOperation):
                pending += (operand for inner in op.walk() for operand in inner.operands)
    return found


def drop_kept_axes(editor: Editor, op: Operation) -> None:
    """An axis of size 1 that no loop runs over becomes a reshape of the result."""
    if not isinstance(op, LinalgStructuredOperation) or len(op.results) != 1:
        return
    *inputs, output = accesses(op)
    if _ZERO not in output.indexing.results:
        return
    shape = editor.shape(op.results[0])
    axes = [axis for axis, index in enumerate(output.indexing.results) if (index, shape[axis]) != (_ZERO, 1)]
    editor.builder.before(op)
    start = editor.reshaped(output.value, [shape[axis] for axis in axes])
    indexing = AffineMap(output.indexing.num_dims, 0, tuple(output.indexing.results[axis] for axis in axes))
    (result,) = rebuilt(op, [*inputs, Access(start, indexing)]).results
    editor.replace_op(op, [editor.reshaped(result, shape)])


def inline_numbers(editor: Editor, op: Operation) -> None:
    """A constant of one element is a number of the body, and an output that is never read is an empty tensor."""
    if not isinstance(op, LinalgStructuredOperation) or len(op.results) != 1:
        return
    *arguments, old = op.body.block.args
    start = op.operands[-1]
    if old.first_use is None and not isinstance(start.owner, tensor.EmptyOp) and not any(reduced_loops(op)):
        output = accesses(op)[-1]
        if output.loops == list(range(output.indexing.num_dims)):
            editor.builder.before(op)
            op.operands[len(op.inputs)] = empty(editor.shape(start), elements.dtype_of(start.type)).value

    is_number = [is_constant(value) and editor.analysis.tensor(value).size == 1 for value in op.inputs]
    if not any(is_number):
        return
    operands = [access for access, flag in zip(accesses(op), [*is_number, False]) if not flag]
    require(_gives_every_loop_a_size(operands), "it gives the size of a loop")
    editor.builder.before(op)
    for value, argument, flag in zip(op.inputs, arguments, is_number):
        if flag:
            x = editor.analysis.tensor(value)
            argument.replace_all_uses_with(Scalar.of(x.constant("a number").reshape(()), x.dtype).value)
            op.body.block.erase_arg(argument)
    _with_operands(editor, op, operands)


def _through_broadcast(access: Access) -> Access:
    source = copied_access(access.value.owner)
    if source is None or len(set(source.loops) - {None}) == source.indexing.num_dims:
        return access
    return Access(source.value, source.indexing.compose(access.indexing))


def _through_split(editor: Editor, access: Access) -> Access:
    """A convolution with groups has its channels split, and the layout needs them whole."""
    op = access.value.owner
    if not isinstance(op, tensor.ExpandShapeOp) or all(loop is not None for loop in access.loops):
        return access
    shape = editor.shape(access.value)
    indices = []
    for first, *others in ([axis.value.data for axis in group] for group in op.reassociation):
        index: AffineExpr = access.indexing.results[first]
        for axis in others:
            if not isinstance(size := shape[axis], int) or None in (access.loops[first], access.loops[axis]):
                return access
            index = index * size + access.indexing.results[axis]
        indices.append(index)
    return Access(op.src, AffineMap(access.indexing.num_dims, 0, tuple(indices)))


def read_factors_directly(editor: Editor, op: Operation) -> None:
    """A product reads the tensor behind a broadcast or a split of channels, which the named ops need spelled out."""
    if not is_product(op):
        return
    assert isinstance(op, LinalgStructuredOperation)
    *inputs, output = accesses(op)
    direct = [_through_broadcast(access) for access in inputs]
    if len(editor.shape(output.value)) > 4:
        direct[0] = _through_split(editor, direct[0])
    if direct != inputs and _gives_every_loop_a_size([*direct, output]):
        _with_operands(editor, op, [*direct, output])


def is_zeros(value: SSAValue) -> bool:
    number = value.owner.inputs[0].owner if isinstance(value.owner, FillOp) else None
    literal = number.value if isinstance(number, arith.ConstantOp) else None
    return isinstance(literal, IntegerAttr | FloatAttr) and literal.value.data == 0


def start_sums_at_zero(editor: Editor, op: Operation) -> None:
    """Register tiles start at zero, so a bias that a product starts from is added to it afterwards."""
    if not is_product(op) or is_zeros(start := op.operands[-1]):
        return
    dtype = elements.dtype_of(start.type)
    # The sums of a narrower type round so coarsely that their order shows.
    require(isinstance(start.type, TensorType) and dtype.itemsize >= 4, "its sums are narrow")
    shape = editor.shape(start)
    bias = _through_broadcast(Access(start, AffineMap.identity(len(shape))))
    assert isinstance(op, LinalgStructuredOperation)
    *inputs, output = accesses(op)

    editor.builder.before(op)
    zeros = filled(shape, Scalar.of(0, dtype)).value
    (result,) = rebuilt(op, [*inputs, output._replace(value=zeros)]).results
    sums = Tensor(dtype, shape, result)

    def total(at: Shape) -> Scalar:
        place = [evaluate_affine(index, at) for index in bias.indexing.results]
        return read(sums, at) + read(editor.analysis.tensor(bias.value), place)

    editor.replace_op(op, [tabulate(shape, total)])
