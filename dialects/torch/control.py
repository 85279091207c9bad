"""Control flow over tensors and composites of them, as `scf` ops."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from xdsl.dialects import scf
from xdsl.dialects.builtin import i1
from xdsl.dialects.tensor import CastOp
from xdsl.ir import Attribute, Block, Region, SSAValue

from unspool.dialects.core import dims
from unspool.dialects.core.builder import INDEX
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import INT64, tensor_type
from unspool.dialects.core.errors import Invalid, validate
from unspool.dialects.torch.building import Evaluator, Tracer, builder
from unspool.dialects.torch.context import check
from unspool.dialects.torch.forms import Carried, Form, TensorForm, Unjoinable, form_of, joined, known_so_far
from unspool.dialects.torch.movement import constant_pad, full, slice_scatter, stack
from unspool.dialects.torch.tensor import Tensor, constant, replaced, shape_of_type, sizes

Branch = Callable[[], Sequence[Carried]]


class Step(NamedTuple):
    """What one iteration of a loop gives."""

    carried: Sequence[Carried]
    outputs: Sequence[Tensor] = ()
    """Tensors to stack along a new first axis. Their shapes must be the same in every iteration."""
    proceed: Dim = 1


Body = Callable[..., Step]
_iterations: ContextVar[tuple[Dim, ...]] = ContextVar("iterations", default=())
_nest: ContextVar[_Changing] = ContextVar("nest")


@contextmanager
def iteration(index: Dim) -> Iterator[None]:
    token = _iterations.set((*_iterations.get(), index))
    try:
        yield
    finally:
        _iterations.reset(token)


def enclosing_iterations() -> tuple[Dim, ...]:
    """The index of each loop whose body is being built, the outermost first."""
    return _iterations.get()


def value_with_shape(x: Tensor, shape: Sequence[Dim]) -> SSAValue:
    """The value of `x`, cast to the type that `shape` gives."""
    return _cast(x.value, tensor_type(builder().element_type(x.dtype), shape))


def _cast(value: SSAValue, wanted: Attribute) -> SSAValue:
    return value if value.type == wanted else builder().value(CastOp, (value,), wanted)


def _types(forms: Sequence[Form]) -> list[Attribute]:
    unknown = dims.Symbol("unknown").dim
    return [
        tensor_type(builder().element_type(slot.dtype), slot.sizes([unknown] * len(slot.shape)))
        for form in forms
        for slot in form.slots()
    ]


def _flattened(forms: Sequence[Form], values: Sequence[Carried]) -> list[SSAValue]:
    parts = [part for form, value in zip(forms, values, strict=True) for part in form.flatten(value)]
    return [_cast(part.value, wanted) for part, wanted in zip(parts, _types(forms), strict=True)]


def _rebuilt(forms: Sequence[Form], values: Sequence[SSAValue]) -> list[Any]:
    slots = [slot for form in forms for slot in form.slots()]
    parts = (Tensor(slot.dtype, slot.sizes(shape_of_type(v)), v) for slot, v in zip(slots, values, strict=True))
    return [form.rebuild(parts) for form in forms]


def _abandon(blocks: Sequence[Block]) -> None:
    for block in blocks:
        block.drop_all_references()


def cond(condition: Dim, then: Branch, otherwise: Branch) -> list[Any]:
    """The results of one of two branches. They must agree in types and ranks, and may differ in sizes.

    A branch that is invalid for the known shapes is an error only when it is taken.
    """
    if isinstance(condition, int):
        return list(then() if condition else otherwise())
    build = builder()
    blocks = (Block(), Block())
    outcomes = []
    chosen = build.condition(condition)
    known = known_so_far()
    for position, (block, branch) in enumerate(zip(blocks, (then, otherwise))):
        try:
            with build.inside(block):
                outcomes.append(list(branch()))
        except Invalid as invalid:
            _abandon(blocks)
            check(condition if position else dims.negate(condition), str(invalid))
            return list(then() if position else otherwise())
    validate(len(outcomes[0]) == len(outcomes[1]), "the branches differ in their number of results")
    try:
        forms = [joined(form_of(a, known), form_of(b, known), "a result") for a, b in zip(*outcomes)]
    except Unjoinable:
        _abandon(blocks)
        raise
    for block, outcome in zip(blocks, outcomes):
        with build.inside(block):
            build.emit(scf.YieldOp, _flattened(forms, outcome))
    op = scf.IfOp.create(operands=[chosen], result_types=_types(forms), regions=[Region(b) for b in blocks])
    return _rebuilt(forms, build.insert(op).results)


def overwritten(buffer: Tensor, start: Dim, part: Tensor, axis: int = 0) -> Tensor:
    """`buffer` with `part` in it, from `start` along `axis`. A loop that carries the buffer does this in place."""
    return slice_scatter(buffer, part, [start if at == axis else 0 for at in range(buffer.rank)], [1] * buffer.rank)


def appended(buffer: Tensor, used: Dim, part: Tensor, axis: int = 0) -> Tensor:
    """`buffer` with `part` after its first `used` rows. It doubles when it is full, so appending takes linear time."""
    needed = used + part.shape[axis]
    capacity = buffer.shape[axis]
    pads = replaced([0] * 2 * buffer.rank, buffer.rank + axis, dims.maximum(needed, capacity))
    (roomy,) = cond(dims.less(capacity, needed), lambda: [constant_pad(buffer, buffer.like(0), pads)], lambda: [buffer])
    return overwritten(roomy, used, part, axis)


class _Stack:
    """The outputs of all iterations, where their number and shape are known before the loop."""

    def __init__(self, form: TensorForm, count: Dim) -> None:
        self.form = form
        self.forms = [TensorForm(form.dtype, (count, *form.shape))]

    def add(self, state: Sequence[Tensor], index: Dim, output: Tensor) -> list[Tensor]:
        return [overwritten(state[0], index, output.unsqueeze(0))]

    def result(self, state: Sequence[Tensor], trips: Dim) -> Tensor:
        return state[0]


class _GrowingStack(_Stack):
    """The outputs as a flat buffer, with the shape of the last one. After no iteration, its unknown sizes are 0."""

    def __init__(self, form: TensorForm) -> None:
        self.form = form
        self.axes = [axis for axis, size in enumerate(form.shape) if size is None]
        self.forms = [TensorForm(form.dtype, (None,)), *[TensorForm(INT64, ())] * len(self.axes)]

    def add(self, state: Sequence[Tensor], index: Dim, output: Tensor) -> list[Tensor]:
        own = [output.shape[axis] for axis in self.axes]
        same = dims.all_of(*(dims.equal(size, earlier.item()) for size, earlier in zip(own, state[1:])))
        check(dims.any_of(dims.equal(index, 0), same), "the shape of a scan output changes between iterations")
        return [appended(state[0], index * output.size, output.reshape(output.size)), *map(sizes, own)]

    def result(self, state: Sequence[Tensor], trips: Dim) -> Tensor:
        found = dict(zip(self.axes, state[1:]))
        shape = [dims.maximum(found[at].item(), 0) if size is None else size for at, size in enumerate(self.form.shape)]
        return state[0].narrow(0, 0, trips * dims.product(shape)).reshape(trips, *shape)


def _iterate(body: Body, index: Dim, carried: Sequence[Carried]) -> Step:
    with iteration(index):
        step = body(index, *carried)
    validate(len(step.carried) == len(carried), "the body returns fewer values than the loop carries")
    return step


class _Changing(dict[Hashable, set[tuple[int, int]]]):
    """For each loop in a nest: the position and the axis of each carried size that has been seen to change.

    An inner loop is traced in every trace of the outer one. Finding this anew would double the time at each level.
    """

    def widened(self, loop: Hashable, forms: Sequence[Form]) -> list[Form]:
        def widen(position: int, form: Form) -> Form:
            if not isinstance(form, TensorForm):
                return form
            shape = (None if (position, axis) in self.get(loop, ()) else n for axis, n in enumerate(form.shape))
            return TensorForm(form.dtype, tuple(shape))

        return [widen(position, form) for position, form in enumerate(forms)]

    def note(self, loop: Hashable, forms: Sequence[Form]) -> None:
        shapes = {position: form.shape for position, form in enumerate(forms) if isinstance(form, TensorForm)}
        unknown = {(at, axis) for at, shape in shapes.items() for axis, size in enumerate(shape) if size is None}
        if loop is not None:
            self.setdefault(loop, set()).update(unknown)

    def count(self) -> int:
        return sum(map(len, self.values()))


def _invariants(
    count: Dim | None, initial: Sequence[Carried], body: Body, changing: _Changing, identity: Hashable
) -> tuple[list[Form], list[TensorForm], bool]:
    """The forms of what is carried and of the outputs, and whether the body can end the loop.

    The body is traced on the initial forms, and then on wider ones until it keeps them.
    """
    forms = changing.widened(identity, [form_of(value) for value in initial])
    known = known_so_far()
    while True:
        noted = changing.count()
        with builder().tracer() as tracer:
            index, *arguments = Block(arg_types=[INDEX, *_types(forms)]).args
            step = _iterate(body, tracer.symbol(index, limit=count), _rebuilt(forms, arguments))
        wider = [joined(form, form_of(value, known), "a carried value") for form, value in zip(forms, step.carried)]
        # What an inner loop has just learnt could change the body that is built, so that takes one more trace too.
        if wider == forms and changing.count() == noted:
            return forms, [form_of(output, known) for output in step.outputs], step.proceed != 1
        forms = wider
        changing.note(identity, forms)


def unrolled(count: Dim | None, carried: Sequence[Carried], body: Body) -> list[Any] | None:
    """As `loop`, with each of at least one iteration by itself. None if it is not known when the body ends the loop."""
    outputs = []
    for index in itertools.count():
        if isinstance(build := builder(), Evaluator):
            build.count_step()  # A body need not have any op.
        carried, own, proceed = _iterate(body, index, carried)
        outputs.append(own)
        if not isinstance(proceed, int):
            return None
        if not proceed or index + 1 == count:
            break
    return [*carried, *(stack(parts, 0) for parts in zip(*outputs))]


def loop(
    count: Dim | None, initial: Sequence[Carried], body: Body, start: Dim = 1, identity: Hashable = None
) -> list[Any]:
    """The last carried values of `body(index, *carried)`, and then its stacked outputs.

    The loop runs if the condition `start` holds, at most `count` times, and until a step does not proceed. Sizes that
    no iteration changes stay the same expressions, inside the loop and after it. A loop that may be nested deeply
    needs an `identity`, such as its node, by which it is known again when the loop round it is traced.
    """
    count = None if count is None else dims.where(start, dims.maximum(count, 0), 0)
    is_evaluated = isinstance(builder(), Evaluator) and isinstance(count, int | None) and count != 0 and start == 1
    if is_evaluated and (results := unrolled(count, initial, body)) is not None:
        return results
    changing = _nest.get(None)
    changing = _Changing() if changing is None else changing
    token = _nest.set(changing)
    try:
        return _rolled(count, initial, body, start, *_invariants(count, initial, body, changing, identity))
    finally:
        _nest.reset(token)


def _rolled(
    count: Dim | None,
    initial: Sequence[Carried],
    body: Body,
    start: Dim,
    forms: list[Form],
    outputs: list[TensorForm],
    can_stop: bool,
) -> list[Carried]:
    if count == 0 or start == 0:
        return [*initial, *(TensorForm(form.dtype, (0, *form.shape)).blank() for form in outputs)]
    fixed = None if can_stop else count
    stacks = [_GrowingStack(form) if fixed is None or None in form.shape else _Stack(form, fixed) for form in outputs]
    forms = [*forms, *(form for pile in stacks for form in pile.forms)]
    values = _flattened(forms, [*initial, *(form.blank() for form in forms[len(initial) :])])

    def split(state: Sequence[SSAValue]) -> tuple[list[Carried], list[list[Tensor]]]:
        parts = iter(_rebuilt(forms, state))
        return [next(parts) for _ in initial], [[next(parts) for _ in pile.forms] for pile in stacks]

    def advance(index: Dim, state: Sequence[SSAValue]) -> tuple[list[SSAValue], Dim]:
        if isinstance(builder(), Tracer):
            return list(state), 1  # The forms say all that a trace would.
        carried, stacked = split(state)
        step = _iterate(body, index, carried)
        grown = [pile.add(so_far, index, output) for pile, so_far, output in zip(stacks, stacked, step.outputs)]
        return _flattened(forms, [*step.carried, *(part for parts in grown for part in parts)]), step.proceed

    trips, final = _while(count, start, values, advance) if fixed is None else _for(fixed, values, advance)
    carried, stacked = split(final)
    return [*carried, *(pile.result(state, trips) for pile, state in zip(stacks, stacked))]


_Advance = Callable[[Dim, Sequence[SSAValue]], tuple[list[SSAValue], Dim]]


def _for(count: Dim, values: Sequence[SSAValue], advance: _Advance) -> tuple[Dim, Sequence[SSAValue]]:
    return count, builder().loop(0, count, lambda index, *state: advance(index, state)[0], values)


def _while(
    count: Dim | None, start: Dim, values: Sequence[SSAValue], advance: _Advance
) -> tuple[Dim, Sequence[SSAValue]]:
    build = builder()
    types = [value.type for value in values]

    def in_range(index: Dim) -> Dim:
        return 1 if count is None else dims.less(index, count)

    operands = [build.condition(dims.all_of(start, in_range(0))), build.index(0), *values]
    before = Block(arg_types=[i1, INDEX, *types])
    after = Block(arg_types=[INDEX, *types])
    with build.inside(before):
        build.emit(scf.ConditionOp, before.args)
    with build.inside(after):
        index = build.symbol(after.args[0], limit=count)
        state, proceed = advance(index, after.args[1:])
        again = build.condition(dims.all_of(proceed, in_range(index + 1)))
        build.emit(scf.YieldOp, [again, build.index(index + 1), *state])
    op = scf.WhileOp.create(operands=operands, result_types=[INDEX, *types], regions=[Region(before), Region(after)])
    trips, *results = build.insert(op).results
    return build.symbol(trips, "trips"), results


def row(x: Tensor, index: Dim) -> Tensor:
    """`x[index]` in a loop over the first axis. The body of a loop over nothing is still traced, on zeros."""
    return full(x.shape[1:], constant(0, x.dtype)) if x.shape[0] == 0 else x.select(0, index)
