"""The walk over an FX graph, which lowers each node, and holds what it gives to what PyTorch has said of it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import torch as pytorch
from torch._ops import OpOverload
from torch.fx import GraphModule, Node
from xdsl.dialects.builtin import LocationAttr

from unspool.dialects import torch
from unspool.dialects.core import dims, elements, provenance
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.torch import Tensor
from unspool.frontends.torch import decompositions
from unspool.frontends.torch.control import CONTROL
from unspool.frontends.torch.decompositions import name_of
from unspool.frontends.torch.kept_calls import lower_kept
from unspool.frontends.torch.locations import location_of
from unspool.frontends.torch.sizes import Symbols, static
from unspool.frontends.torch.tensors import Example, as_array, dtype_of, is_strided, memory_order
from unspool.passes.aten_to_torch import registry, scalars
from unspool.passes.aten_to_torch.operands import with_sizes
from unspool.passes.aten_to_torch.ops import complex_numbers
from unspool.passes.aten_to_torch.ops.strides import Storage
from unspool.passes.aten_to_torch.registry import Call, Result
from unspool.passes.functions.fourier import Complex

if TYPE_CHECKING:
    from torch.fx.node import Argument, Target

UNSUPPORTED = "this operator is not supported"
ORDERED = "with_effects"


def constant(tensor: pytorch.Tensor) -> Tensor | Complex:
    """A copy, since the user may go on to change the weights."""
    return constant_of(as_array(tensor).copy())


def constant_of(array: elements.Array) -> Tensor | Complex:
    if array.dtype.kind == "c":
        return Complex(torch.constant(array.real), torch.constant(array.imag))
    return torch.constant(array)


def is_supported(target: Target, keep: Collection[str]) -> bool:
    if isinstance(target, OpOverload):
        is_for_complex = registry.find(str(target), registry.COMPLEX_LOWERINGS)
        return decompositions.is_taken_whole(target, keep) or bool(is_for_complex)
    return (
        target is operator.getitem
        or name_of(target) in (*CONTROL, ORDERED)
        or bool(scalars.function_named(name_of(target)))
    )


def _is_open(value: object) -> bool:
    return isinstance(value, dims.Expr)


def _has_complex(value: object) -> bool:
    if isinstance(value, Storage):
        return isinstance(value.base, Complex)
    return any(map(_has_complex, value)) if isinstance(value, list) else isinstance(value, Complex | complex)


def _result(node: Node) -> Result:
    example = node.meta.get("val")
    first = next(iter(example), None) if isinstance(example, tuple | list) else example
    used = {user.args[1] for user in node.users if user.target is operator.getitem and user.users}
    if not isinstance(first, pytorch.Tensor):
        return Result(elements.INT64, (), used)
    require(is_strided(first), "sparse and nested tensors are not supported")
    return Result(dtype_of(first.dtype), tuple(map(static, first.shape)), used)


def _with_defaults(target: OpOverload, given: Mapping[str, object]) -> dict[str, object]:
    return {p.name: given.get(p.name, p.default_value) for p in target._schema.arguments}


def apply_lowering(target: OpOverload, given: Mapping[str, object], result: Result) -> Any:
    """Build what an operator computes from the arguments that it is `given`, by their names in its schema."""
    parameters = target._schema.arguments
    arguments = _with_defaults(target, given)
    unusual = [p.name for p in parameters if arguments[p.name] != p.default_value]
    call = Call(str(target), arguments, sum(not p.kwarg_only for p in parameters), unusual, result)
    if extension := registry.find_extension(call.name):
        return registry.apply(extension, call)
    if result.dtype.kind == "c" or _has_complex(list(arguments.values())):
        return complex_numbers.lower(call)
    lowering = registry.find(call.name)
    require(lowering, UNSUPPORTED)
    try:
        return registry.apply(lowering, call)  # type: ignore[arg-type]
    except TypeError:
        # Almost any integer of a schema may be symbolic, and Python cannot compare or count with such a one.
        late = [name for name, argument in arguments.items() if any(map(_is_open, torch.as_tuple(argument)))]
        require(not late, f"its lowering needs a fixed value for {' or '.join(late)}")
        raise


def with_shape(x: Tensor, known: Sequence[int | None], claim: str) -> Tensor:
    """`x` with the sizes that are `known` of it. `claim` ends the refusal of any other shape."""
    if x.rank != len(known) and x.size == 1 and all(size == 1 for size in known):
        return x.reshape(*[1] * len(known))
    differ = any(isinstance(own, int) and size not in (None, own) for own, size in zip(x.shape, known))
    require(x.rank == len(known) and not differ, f"its lowering gives the shape {dims.shown(x.shape)}, and {claim}")
    return with_sizes(x, [own if size is None else size for own, size in zip(x.shape, known)])


def is_view(node: Node) -> bool:
    """Whether its result, or each of its results, shares the memory of its first operand."""
    if node.target is operator.getitem:
        return is_view(node.all_input_nodes[0])
    # The schema of this one hides that it is a view, and PyTorch repeats it as one after a change to its base.
    is_unsafe_view = node.target is pytorch.ops.aten._unsafe_view.default
    return node.op == "call_function" and (is_unsafe_view or getattr(node.target, "is_view", False))


def base_of(node: Node) -> Node:
    """The node whose memory this one is a view of."""
    return base_of(node.all_input_nodes[0]) if is_view(node) else node


class NodeRefusal(Refusal):
    def __init__(self, node: Node, reason: str) -> None:
        super().__init__(f"{provenance.describe(location_of(node))}: {reason}")
        self.node = node
        self.reason = reason


class Walk:
    def __init__(
        self, symbols: Symbols, keep: Collection[str], locate: Callable[[Node], LocationAttr] = location_of
    ) -> None:
        self._locate = locate
        self._symbols = symbols
        self._keep = keep
        self.refusals: list[str] = []

    def run(self, module: GraphModule, arguments: Sequence[object], *, goes_on: bool = False) -> list[Any]:
        """The outputs of a graph. With `goes_on`, a refusal is noted, and only what depends on it is left out."""
        placeholders = module.graph.find_nodes(op="placeholder")
        values = {
            node: x if x is None else self._conformed(x, node.meta.get("val"))
            for node, x in zip(placeholders, arguments, strict=True)
        }
        builder = torch.builder()
        outer = builder.location
        for node in module.graph.nodes:
            if node.op in ("placeholder", "output") or any(needed not in values for needed in node.all_input_nodes):
                continue
            builder.location = self._locate(node)
            try:
                values[node] = self._lower(node, module, values)
            except Refusal as refusal:
                placed = NodeRefusal(node, str(refusal))
                if not goes_on:
                    raise placed from None
                self.refusals.append(str(placed))
            finally:
                builder.location = outer
        if self.refusals:
            return []
        return list(torch.as_tuple(self._argument(module.graph.output_node().args[0], values)))

    def _argument(self, given: Argument, values: dict[Node, object]) -> Any:
        if isinstance(given, Node):
            return values[given]
        if isinstance(given, list | tuple):
            return [self._argument(entry, values) for entry in given]
        if isinstance(given, pytorch.SymInt | pytorch.SymBool | pytorch.SymFloat):
            return self._symbols.dim(given)
        return dtype_of(given) if isinstance(given, pytorch.dtype) else given

    def _lower(self, node: Node, module: GraphModule, values: dict[Node, object]) -> object:
        if node.op == "get_attr":
            found = operator.attrgetter(str(node.target))(module)
            if isinstance(found, GraphModule):
                return lambda *arguments: self.run(found, arguments)
            require(isinstance(found, pytorch.Tensor), f"it is a {type(found).__name__}, and not a tensor")
            return constant(found)
        require(is_supported(node.target, self._keep), UNSUPPORTED)
        example = node.meta.get("val")
        if name_of(node.target) == ORDERED:
            # Its token only keeps an effect in its place, and nothing here reorders checks.
            _, effect, *operands = node.args
            require(is_supported(effect, ()) and not effect._schema.returns, f"{effect} has a side effect")
            results = [None, self._call_operator(node, effect, operands, values)]
        elif isinstance(node.target, OpOverload):
            results = self._call_operator(node, node.target, node.args, values)
            if not isinstance(example, tuple | list):
                return self._conformed(results[0] if isinstance(results, list) else results, example)
        else:
            arguments = self._argument(node.args, values)
            if node.target is operator.getitem:
                return self._pick(node, *arguments)
            name = name_of(node.target)
            results = (CONTROL.get(name) or scalars.function_named(name))(*arguments)  # type: ignore[misc]
            if not isinstance(example, tuple | list):
                return results
        listed = torch.as_tuple(results)
        return [*listed, *[None] * (len(example) - len(listed))]

    def _pick(self, node: Node, results: Sequence[object], position: int) -> object:
        example = node.meta.get("val")
        is_token = name_of(node.args[0].target) == ORDERED
        if not node.users or is_token or example is None:
            return results[position]
        require(results[position] is not None, f"result {position} of {name_of(node.args[0].target)} is not supported")
        return self._conformed(results[position], example)

    def _call_operator(
        self, node: Node, target: OpOverload, positional: Sequence[Argument], values: dict[Node, object]
    ) -> Any:
        parameters = target._schema.arguments
        named = dict(zip((p.name for p in parameters), positional)) | node.kwargs
        given = {name: self._argument(argument, values) for name, argument in named.items()}
        if name := decompositions.kept_as(target, self._keep):
            arguments = _with_defaults(target, given)
            require(not _has_complex(list(arguments.values())), "it cannot be kept, since an operand is complex")
            return lower_kept(name, target._schema, arguments, torch.as_tuple(node.meta["val"]), self._symbols)
        if decompositions.reads_storage(target):
            given[parameters[0].name] = self._storage(node.args[0], values)
        return apply_lowering(target, given, _result(node))

    def _storage(self, node: Node, values: dict[Node, Any]) -> Storage:
        base = base_of(node)
        view = node.meta["val"]
        whole = base.meta["val"]
        order = memory_order(whole)
        require(order is not None, "it reads the memory of a tensor that has gaps in it")
        require(view.dtype == whole.dtype, "it reads memory as another type")
        dim = self._symbols.dim
        layout = list(map(dim, view.shape)), list(map(dim, view.stride())), dim(view.storage_offset())
        return Storage(values[base], order or [], dim(whole.storage_offset()), *layout)

    def _conformed(self, value: Any, example: Example | None) -> Any:
        """`value` in the type that PyTorch gives it. Any other shape than PyTorch's would be a wrong result."""
        if not isinstance(example, pytorch.Tensor):
            number = scalars.number_in(value) if isinstance(value, Tensor) and example is not None else value
            if isinstance(example, pytorch.SymInt):
                self._symbols.learn(example, number)  # type: ignore[arg-type]
            return number
        dtype = dtype_of(example.dtype)
        if dtype.kind == "c":
            return complex_numbers.as_complex(value, dtype).map(lambda part: self._with_shape(part, example))
        require(isinstance(value, Tensor), f"its lowering must return a Tensor, not {type(value).__name__}")
        return self._with_shape(value.to(dtype), example)

    def _with_shape(self, x: Tensor, example: pytorch.Tensor) -> Tensor:
        y = with_shape(x, list(map(static, example.shape)), f"PyTorch {list(example.shape)}")
        for own, size in zip(y.shape, example.shape):
            self._symbols.learn(size, own)
        return y
