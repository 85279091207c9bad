"""The `torch-channels-last` pass: convolutions and pools work on [N, ..., C], and the permutes between them cancel.

%a = torch.convolution %x, %w ...          %0 = torch.permute %x order [0, 2, 3, 1]
%b = torch.relu %a                  =>     %a = torch.convolution_channels_last %0, %moved_w ...
%y = torch.max_pool %b ...                 %b = torch.relu %a
                                           %1 = torch.max_pool_channels_last %b ...
                                           %y = torch.permute %1 order [0, 3, 1, 2]

Each windowed op gets a permute on either side. The one after it then moves down, past every op that can work on either
layout, until it meets the one in front of the next.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from unspool.dialects import torch
from unspool.dialects.core import signature
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.core.walking import all_ops
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.functions.decompositions import DECOMPOSITIONS, with_channels_last
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.driver import Rewriter, Rule, RuleSet, maker, produced_by
from unspool.passes.torch_rewrites.composites.finding import operands_of

rules = RuleSet()

_MOST_FOLLOWED = 64
_REDUCTIONS = (torch.sum, torch.prod, torch.mean, torch.amax, torch.amin)
_ALONG_AXES = (torch.cat, torch.flip, torch.resize, torch.softmax, torch.log_softmax, torch.quantize, torch.dequantize)
_PER_AXIS = ("starts", "sizes", "steps", "pads")
"""The attributes of a slice and of a pad, which have an entry for each axis, or two."""


def _to_first(rank: int) -> list[int]:
    return [0, rank - 1, *range(1, rank - 1)]


def _is_from_channels_last(x: Tensor) -> bool:
    moved = produced_by(x, torch.permute)
    if moved is None or x.rank < 3 or list(moved["order"]) != _to_first(x.rank):
        return False
    # With three axes the permute to channels last is the same one. It must stay, or the two would chase each other.
    return x.rank > 3 or _follows_a_twin(moved["x"])


def _follows_a_twin(x: Tensor) -> bool:
    """Whether a windowed op made it with its channels last, and no op since has moved them."""
    pending = [x]
    for y in islice(pending, _MOST_FOLLOWED):
        made = maker(y)
        if made is not None and made.definition in torch.CHANNELS_LAST.values():
            return True
        if made is not None and made.definition in rules.by_root and made.definition is not torch.permute:
            pending += made.definition.tensors(made.arguments)
    return False


def _last(x: Tensor, rank: int) -> Tensor:
    """An operand that broadcasts to `rank`, with its channels last."""
    if x.size == 1 and x.rank < rank:
        return x
    if x.rank == rank and _is_from_channels_last(x):
        return operands_of(x)["x"]
    return x.reshape(*[1] * (rank - x.rank), *x.shape).movedim(1, -1)


def _pointwise(definition: torch.Rule, **arguments: object) -> Tensor:
    operands = list(definition.tensors(arguments))
    rank = max(x.rank for x in operands)
    require(any(x.rank == rank and _is_from_channels_last(x) for x in operands), "no operand has had its channels last")
    if rank == 3:
        require(not any(map(_follows_a_twin, operands)), "an operand has its channels last already")
    moved = {name: _last(given, rank) for name, given in arguments.items() if isinstance(given, Tensor)}
    return torch.builder().apply(definition, {**arguments, **moved})[0].movedim(-1, 1)


def _with_axes_moved(definition: torch.Rule, arguments: torch.Arguments) -> Tensor:
    """The op on its images with their channels last. Its other operands stay as they are."""
    images = arguments.get("parts") or [arguments["x"]]
    require(any(map(_is_from_channels_last, images)), "no operand has had its channels last")
    require(not arguments.get("block_size"), "its parameters have the axes of its input")
    rank = images[0].rank
    require(rank > 3 or not any(map(_follows_a_twin, images)), "an operand has its channels last already")
    places = _to_first(rank)
    moved = dict(arguments)
    if "parts" in arguments:
        moved["parts"] = [_last(part, rank) for part in images]
    else:
        moved["x"] = _last(images[0], rank)
    if arguments.get("axis") is not None:
        moved["axis"] = places[arguments["axis"]]
    if "axes" in arguments:
        moved["axes"] = [places[axis] for axis in arguments["axes"]]
    else:
        for name in arguments.keys() & _PER_AXIS:
            runs = (arguments[name][start : start + rank] for start in range(0, len(arguments[name]), rank))
            moved[name] = [entry for run in runs for entry in (run[0], *run[2:], run[1])]
    return torch.builder().apply(definition, moved)[0]


def _along_axes(definition: torch.Rule, **arguments: object) -> Tensor:
    return _with_axes_moved(definition, arguments).movedim(-1, 1)


def _reduction(definition: torch.Rule, x: Tensor, axes: Ints, keepdim: bool) -> Tensor:
    y = _with_axes_moved(definition, {"x": x, "axes": axes, "keepdim": keepdim})
    if keepdim:
        return y.movedim(-1, 1)
    return y if 1 in axes else y.movedim(-1, 0 if 0 in axes else 1)


@rules(torch.batch_norm)
def spell_batch_norm(x: Tensor, **others: object) -> Tensor:
    """Its channels are always axis 1, but its parts work on either layout."""
    require(_is_from_channels_last(x), "its input has not had its channels last")
    return DECOMPOSITIONS[torch.batch_norm](x=x, **others)


@rules(torch.permute)
def join_permutes(x: Tensor, order: Ints) -> Tensor:
    if (earlier := produced_by(x, torch.permute)) is None:
        raise Refusal("it follows no permute")
    return earlier["x"].permute(*(earlier["order"][axis] for axis in order))


for _function, _definitions in (
    (with_channels_last, torch.CHANNELS_LAST),
    (_pointwise, torch.POINTWISE),
    (_along_axes, (*_ALONG_AXES, torch.slice, torch.constant_pad)),
    (_reduction, _REDUCTIONS),
):
    for _definition in _definitions:
        rules.by_root[_definition] = [Rule(_function.__name__, partial(_function, _definition))]


def _form_twins(function: func.FuncOp) -> None:
    """The permutes can then move through the whole function in one round."""
    forming = RuleSet()
    forming.by_root = {original: rules.by_root[original] for original in torch.CHANNELS_LAST}
    Rewriter(function, forming, Analysis(function)).run()


def _moved_port(port: signature.Port, value: SSAValue) -> signature.Port:
    places = _to_first(len(torch.shape_of_type(value)))
    names = {places[axis]: name for axis, name in port.size_names.items()}
    attributes = {**port.attributes, signature.DIM_PARAMS: signature.dim_params(names)} if names else port.attributes
    return replace(port, type=value.type, attributes=attributes)


def _move_ports(function: func.FuncOp) -> None:
    """Those that have the rank of some windowed op's image."""
    twins = tuple(twin.op for twin in torch.CHANNELS_LAST.values())
    ranks = {torch.from_type(op.results[0]).rank for op in all_ops(function) if isinstance(op, twins)}
    inputs = signature.inputs(function)
    outputs = signature.outputs(function)
    block = function.body.block
    first = block.first_op
    end = block.last_op
    assert first is not None and end is not None
    with torch.TorchBuilder() as builder:
        builder.before(first)
        for position, argument in enumerate(block.args):
            if (x := torch.from_type(argument)).rank in ranks:
                readers = list(argument.uses)
                argument._type = torch.type_of(Tensor(x.dtype, (x.shape[0], *x.shape[2:], x.shape[1])))
                inputs[position] = _moved_port(inputs[position], argument)
                as_before = torch.from_type(argument).movedim(-1, 1).value
                for use in readers:
                    use.operation.operands[use.index] = as_before
        builder.before(end)
        for position, result in enumerate(end.operands):
            if (y := torch.from_type(result)).rank in ranks:
                end.operands[position] = y.movedim(1, -1).value
                outputs[position] = _moved_port(outputs[position], end.operands[position])
    signature.set_signature(function, inputs, outputs)


@dataclass(frozen=True)
class ChannelsLast(ModulePass):
    """Put the channels of convolutions and pools last. With `ports`, inputs and outputs of their rank are so too."""

    name = "torch-channels-last"

    ports: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            _form_twins(function)
            if self.ports and function is signature.main_function(op):
                _move_ports(function)
            Rewriter(function, rules, Analysis(function)).run()
