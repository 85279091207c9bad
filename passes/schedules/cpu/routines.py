"""A scheduled unit, as the function that it is to become: what that takes and gives, and how to build its body."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from xdsl.dialects.builtin import f32, i1, i8, i32
from xdsl.ir import Attribute, BlockArgument, SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import INDEX, current
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.kernel import FusedOp, RowsOp, Schedule, Tiles, Vectors, Winograd
from unspool.passes.kernels.catalogue import Catalogue
from unspool.passes.kernels.indexing import is_tensor
from unspool.passes.kernels.loop_nests import LoopNest, Port, Result, trip_count
from unspool.passes.kernels.parts import place_of
from unspool.passes.kernels.products import FEWEST_ROWS_TO_PACK
from unspool.passes.kernels.row_groups import Member
from unspool.passes.kernels.stored import outer_value
from unspool.passes.schedules.cpu.frames import Frame
from unspool.passes.schedules.cpu.outlining import Arguments, Name, Parameter, Routine
from unspool.passes.schedules.cpu.rows.emission import emit_rows
from unspool.passes.schedules.cpu.tiles.emission import Packed, emit_tiles
from unspool.passes.schedules.cpu.tiles.panels import Panels, panels_of
from unspool.passes.schedules.cpu.tiles.spills import Spills
from unspool.passes.schedules.cpu.tiles.tiling import without_weights
from unspool.passes.schedules.cpu.units import WorkUnit
from unspool.passes.schedules.cpu.vectors.choice import choose_vectors
from unspool.passes.schedules.cpu.vectors.emission import emit_vectors
from unspool.passes.schedules.cpu.weights import Constants, Form, Weights, require_values_fit
from unspool.passes.schedules.cpu.winograd.convolution import Convolution
from unspool.passes.schedules.cpu.winograd.emission import Filters, WinogradEmitter, check_winograd
from unspool.passes.targets.processors import Target

_SIZE_TYPES = (INDEX, i1)


class Routines:
    """For the units of one function."""

    def __init__(self, catalogue: Catalogue, target: Target, constants: Constants) -> None:
        self._catalogue = catalogue
        self._target = target
        self._constants = constants

    def of(self, unit: WorkUnit) -> Iterator[Routine]:
        """The unit's own routine comes last, after those that pack its weights at run time."""
        inputs: dict[Name, Parameter] = {}
        for member in unit.members:
            _check_schedules(unit, member)
            inputs |= self._parameters(member, self._tensors_read(member))
            if panels := self._panels(member):
                inputs |= self._prepare_weights(member, panels)
                if not (panels.product.has_constant_weights or panels.packing.by_panel):
                    yield self._packing_routine(member, panels)

        temporaries = {result for member in unit.members for result in member.op.results}
        last = unit.members[-1]
        outputs = self._parameters(last, [Result(position) for position in range(len(last.op.results))])
        decisions = [(member.op.packing, member.op.schedules) for member in unit.members]
        yield Routine(
            op=unit.op,
            kind=_kind(unit),
            structure=(
                *map(self._structure, unit.members),
                *decisions,
                unit.wiring(),
                unit.axes,
                unit.rows_per_block,
                unit.band,
            ),
            sizes=self._sizes(unit.members),
            inputs={name: parameter for name, parameter in inputs.items() if name not in temporaries},
            outputs=outputs,
            scalars=_scalars(unit.members),
            emit=partial(self._emit_unit, unit),
        )

    def _structure(self, member: Member) -> tuple[object, ...]:
        return self._catalogue.spelling(member.kernel.body), member.kernel.orders, member.kernel.parts

    def _sizes(self, members: Sequence[Member]) -> list[Dim]:
        shapes = (shape for member in members for shape in self._catalogue.sizes(member.kernel.body))
        return list(chain.from_iterable(shapes))

    def _panels(self, member: Member) -> Panels | None:
        """If the kernel's schedule reads its weights from panels."""
        if isinstance(member.op.schedules[0], Vectors):
            return None
        panels = self._catalogue.once(
            (Panels, member.product, member.op.packing), partial(panels_of, member, self._target)
        )
        if panels is None:
            raise Refusal("its schedule needs a 'packing'")
        return panels

    def _convolution(self, panels: Panels) -> Convolution:
        convolution = self._catalogue.once((Convolution, panels), partial(Convolution.of, panels))
        if convolution is None:
            raise Refusal("Winograd's method needs a convolution of one group, with 3 taps or more of stride 1")
        return convolution

    def _tensors_read(self, member: Member) -> list[SSAValue]:
        """The arguments of the body that the schedule loads from. Weights that are packed are not among them."""
        nests = [nest for nest in member.kernel.nests if not _is_in_place(member, nest)]
        scales = None
        if (panels := self._panels(member)) and not (_few_rows(member) or panels.packing.by_panel):
            scales = panels.product.data_scale(member.nest)
            nests = [self._catalogue.once((without_weights, panels), partial(without_weights, panels, member.nest))]
        reads = [*(read for nest in nests for read in nest.reads), *filter(None, [scales])]
        return [*(read.tensor for read in reads), *member.kernel.body.gathered_inputs]

    def _parameters(self, member: Member, ports: Sequence[Port]) -> dict[Name, Parameter]:
        return {outer_value(member.op, port): self._parameter(member, port) for port in ports}

    def _parameter(self, member: Member, port: Port) -> Parameter:
        value = outer_value(member.op, port)
        shape = Frame(self._target, member.kernel).placement(port).shape
        if member.kernel.part(port) is None:
            return Parameter(value.type, shape)
        assert isinstance(value.owner, FusedOp)
        whole, part = place_of(value.owner, self._catalogue)
        require(part == member.kernel.part(port), f"its place in the concatenation is {part}")
        return Parameter(whole.results[0].type, shape, whole.results[0])

    def _prepare_weights(self, member: Member, panels: Panels) -> dict[Name, Parameter]:
        op = member.op
        require_values_fit(op, panels)
        is_constant = panels.product.has_constant_weights
        require(not (is_constant and _few_rows(member)), "'few_rows' is not for constant weights")
        parameters: dict[Name, Parameter] = {}
        if not panels.packing.by_panel:
            parameters[Weights(op, Form.PACKED)] = _packed(panels)
        if panels.is_scaled:
            element = elements.storage_type(panels.scales_dtype)
            parameters[Weights(op, Form.SCALES)] = Parameter.of(element, panels.scales_shape)
        if room := panels.packing.spills:
            parameters[Weights(op, Form.SPILLS)] = Parameter.of(i8, (room, *panels.shape[-2:]))
            parameters[Weights(op, Form.PLACES)] = Parameter.of(i32, (panels.count + 1 + room,))
        if isinstance(schedule := op.schedules[0], Winograd):
            require(not (panels.packing.storage or room), "Winograd's method takes no 'storage' and no 'spills'")
            convolution = self._convolution(panels)
            check_winograd(convolution, schedule, self._target)
            self._constants.start_transforming(op, convolution, schedule.outputs)
            shape = convolution.transformed_shape(schedule.outputs)
            parameters[Weights(op, Form.TRANSFORMED)] = Parameter.of(elements.storage_type(convolution.dtype), shape)
            if not convolution.is_exact:
                parameters[Weights(op, Form.NORMS)] = Parameter.of(f32, (shape[0], convolution.width))
        if is_constant:
            self._constants.start_packing(op, panels)
        return parameters

    def _packing_routine(self, member: Member, panels: Panels) -> Routine:
        tiles = member.op.schedules[0]
        assert isinstance(tiles, Tiles)
        name = Weights(member.op, Form.PACKED)
        unbound = Frame(self._target, member.kernel)
        frame, nest = self._catalogue.once((Panels.packing_nest, panels), partial(panels.packing_nest, unbound))
        vectors = tiles.pack or choose_vectors(frame, nest, threads=True)

        def emit(arguments: Arguments) -> None:
            bound = self._bound(frame, member, arguments).with_memory(Result(0), arguments[name])
            current().branch(_packs(member), partial(emit_vectors, bound, nest, vectors, threads=True))

        tensors = [*(read.tensor for read in nest.reads), *member.kernel.body.gathered_inputs]
        return Routine(
            op=member.op,
            kind="packing",
            structure=(
                self._structure(member),
                panels.packing,
                tiles.rows,
                _few_rows(member),
                vectors,
                WorkUnit(member.op, [member]).wiring(),
            ),
            sizes=self._sizes([member]),
            inputs=self._parameters(member, tensors),
            outputs={name: _packed(panels)},
            scalars=_scalars([member]),
            emit=emit,
        )

    def _bound(self, frame: Frame, member: Member, arguments: Mapping[Name, SSAValue]) -> Frame:
        """The frame, with what stands for each argument, result and literal of the body in the new function."""
        body = member.kernel.body
        memory = dict(frame.memory)
        scalars: dict[SSAValue, SSAValue | Dim] = {}
        ports: list[Port] = [*body.block.args, *map(Result, range(len(body.results)))]
        for port in ports:
            value = outer_value(member.op, port)
            if isinstance(port, BlockArgument) and not is_tensor(port):
                scalars[port] = self._catalogue.analysis.size(port) if port.type in _SIZE_TYPES else arguments[value]
            elif value in arguments:
                memory[port] = arguments[value]
        for literal in body.literals:
            is_size = literal.result.type in _SIZE_TYPES
            scalars[literal.result] = (
                self._catalogue.analysis.size(literal.result) if is_size else current().constant(literal.value)
            )
        return replace(frame, memory=memory, scalars=scalars)

    def _emit_unit(self, unit: WorkUnit, arguments: Arguments) -> None:
        if not isinstance(unit.op, RowsOp):
            (member,) = unit.members
            frame = self._bound(Frame(self._target, member.kernel), member, arguments)
            for nest, schedule in zip(member.kernel.nests, member.op.schedules):
                if not _is_in_place(member, nest):
                    self._emit_nest(member, frame, nest, schedule, arguments, threads=True)
            return

        def emit_member(member: Member, frame: Frame, nest: LoopNest) -> None:
            frame = self._bound(frame, member, arguments)
            self._emit_nest(member, frame, nest, member.op.schedules[0], arguments, threads=bool(unit.band))

        emit_rows(unit.blocks(self._target), emit_member)

    def _emit_nest(
        self, member: Member, frame: Frame, nest: LoopNest, schedule: Schedule, arguments: Arguments, *, threads: bool
    ) -> None:
        if isinstance(schedule, Vectors):
            emit_vectors(frame, nest, schedule, threads=threads)
            return
        panels = self._panels(member)
        assert panels is not None
        if isinstance(schedule, Tiles):
            buffers = _packed_in(arguments, member)
            current().branch(
                _packs(member),
                partial(emit_tiles, frame, nest, panels, schedule, buffers, threads=threads),
                partial(emit_vectors, frame, nest, schedule.few_rows, threads=threads) if schedule.few_rows else None,
            )
        else:
            packed = arguments[Weights(member.op, Form.PACKED)]
            points = arguments[Weights(member.op, Form.TRANSFORMED)]
            norms = arguments.get(Weights(member.op, Form.NORMS))
            WinogradEmitter(frame, self._convolution(panels), schedule, Filters(packed, points, norms)).emit()


def _check_schedules(unit: WorkUnit, member: Member) -> None:
    schedules = member.op.schedules
    nests = len(member.kernel.nests)
    require(len(schedules) == nests, f"it has {nests} nests of loops, and {len(schedules)} schedules")
    is_in_group = isinstance(unit.op, RowsOp)
    require(not (is_in_group and isinstance(schedules[0], Winograd)), "Winograd's method cannot run by rows")
    packs_by_panel = member.op.packing is not None and member.op.packing.by_panel
    require(not (is_in_group and packs_by_panel), "'by_panel' would pack the weights again for each block of rows")
    is_uniform = nests == 1 or all(isinstance(schedule, Vectors) for schedule in schedules)
    require(is_uniform, "the parts of a concatenation need a #kernel.vectors each")


def _is_in_place(member: Member, nest: LoopNest) -> bool:
    """Whether it is the nest that would copy a part of a concatenation, which lies there already."""
    return len(member.kernel.nests) > 1 and any(member.kernel.part(read.tensor) for read in nest.reads)


def _few_rows(member: Member) -> Vectors | None:
    schedule = member.op.schedules[0]
    return schedule.few_rows if isinstance(schedule, Tiles) else None


def _packs(member: Member) -> Dim:
    """The condition under which a call packs the kernel's weights, and runs its tiles."""
    tiles = member.op.schedules[0]
    if not isinstance(tiles, Tiles) or tiles.few_rows is None:
        return 1
    return dims.at_least(trip_count(member.nest.numbered(tiles.rows)), FEWEST_ROWS_TO_PACK)


def _packed_in(arguments: Arguments, member: Member) -> Packed | None:
    found = {form: arguments[name] for form in Form if (name := Weights(member.op, form)) in arguments}
    spills = Spills(found[Form.SPILLS], found[Form.PLACES]) if Form.SPILLS in found else None
    return Packed(found[Form.PACKED], found.get(Form.SCALES), spills) if found else None


def _weights_element(panels: Panels) -> Attribute:
    return elements.storage_type(panels.dtype)


def _packed(panels: Panels) -> Parameter:
    return Parameter.of(_weights_element(panels), panels.shape)


def _scalars(members: Sequence[Member]) -> list[SSAValue]:
    """The operands that are neither tensors nor sizes."""
    operands = dict.fromkeys(operand for member in members for operand in member.op.operands)
    return [operand for operand in operands if not is_tensor(operand) and operand.type not in _SIZE_TYPES]


def _kind(unit: WorkUnit) -> str:
    """What a profile calls it."""
    if unit.band:
        return "band"
    if isinstance(unit.op, RowsOp):
        return "attention" if any(member.product for member in unit.members) else "rows"
    (member,) = unit.members
    match member.op.schedules[0]:
        case Winograd():
            return "winograd"
        case Tiles():
            has_blocks = member.product is not None and member.product.parameters
            return "convolution" if len(member.nest.window) > 1 and not has_blocks else "matmul"
        case _:
            return "reduction" if member.nest.reduction else "elementwise"
