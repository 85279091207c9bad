"""The rewrite driver: applies rules to a fixed point, and keeps the locations of what they replace."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from xdsl.dialects import func
from xdsl.dialects.builtin import LocationAttr, ModuleOp, TensorType
from xdsl.ir import Block, Operation, SSAValue

from unspool.dialects import torch
from unspool.dialects.core import provenance
from unspool.dialects.core.errors import Refusal, UnspoolError, quoted, require
from unspool.dialects.core.kept import KEPT
from unspool.dialects.core.walking import all_ops
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.drivers.conversion import cast_to_shape, functions
from unspool.passes.drivers.dead_code import erase, is_dead, remove_dead_code

_Function = TypeVar("_Function", bound=Callable[..., Any])
_running: ContextVar[Rewriter] = ContextVar("rewriter")
_MOST_IDLE_SWEEPS = 100  # in a row that leave the function no smaller; real graphs settle in a handful


@dataclass(frozen=True)
class Rule:
    name: str
    function: Callable[..., Any]
    """Returns what replaces the op's results, or raises a `Refusal` before it has changed anything."""


class RuleSet:
    """Rules by the op that they start from. Use an instance as a decorator: `@rules(torch.add)`."""

    def __init__(self) -> None:
        self.by_root: dict[Any, list[Rule]] = {}

    def __call__(self, *roots: Any) -> Callable[[_Function], _Function]:
        def register(function: _Function) -> _Function:
            for root in roots:
                self.by_root.setdefault(root, []).append(Rule(function.__name__.replace("_", "-"), function))
            return function

        return register

    def apply(self, module: ModuleOp) -> None:
        """Run these rules, which are on `torch` ops, to a fixed point."""
        for function in functions(module):
            Rewriter(function, self).run()


class Rewriter:
    """Rewrites `torch` ops; a rule takes the same arguments as its op. Other dialects override the first methods."""

    def __init__(
        self,
        function: func.FuncOp,
        rules: RuleSet,
        disabled: Collection[str] = (),
        analysis: Analysis | None = None,
        builder: torch.TorchBuilder | None = None,
    ) -> None:
        self.function = function
        self.rules = rules
        self.disabled = disabled
        self.analysis = analysis or Analysis(function)
        self.builder = builder or torch.TorchBuilder()
        self._last_applied = ""

    def rules_for(self, op: Operation) -> Iterable[Rule]:
        is_open = isinstance(op, torch.TorchOp) and KEPT not in op.attributes
        return self.rules.by_root.get(op.definition, ()) if is_open else ()  # type: ignore[attr-defined]

    def invoke(self, rule: Rule, op: Operation) -> Sequence[Tensor | None]:
        assert isinstance(op, torch.TorchOp)
        return torch.as_tuple(rule.function(**op.arguments(self.analysis.tensor, self.analysis.size)))

    def replace(self, old: SSAValue, new: Tensor) -> None:
        old.replace_all_uses_with(cast_to_shape(new.value, old.type))

    def applied(self, rule: Rule, op: Operation, location: LocationAttr) -> None:
        """Called when `rule` has replaced `op`; `location` names everything that went with it."""

    def declined(self, rule: Rule, op: Operation, reason: Refusal) -> None:
        """Called when `rule` does not apply to `op`."""

    def begin_sweep(self) -> None:
        """Called before each walk over the function."""
        self.builder.forget()

    @contextmanager
    def active(self) -> Iterator[None]:
        """Make this the rewriter that `running` gives."""
        token = _running.set(self)
        try:
            with self.builder:
                yield
        finally:
            _running.reset(token)

    def run(self) -> bool:
        """Rewrite until no rule applies, and say whether any did."""
        changed = False
        smallest = math.inf
        idle = 0
        with self.active():
            while idle < _MOST_IDLE_SWEEPS:
                remove_dead_code(self.function)
                size = len(all_ops(self.function))
                smallest, idle = (size, 0) if size < smallest else (smallest, idle + 1)
                self.begin_sweep()
                if not self._sweep(self.function.body.block):
                    remove_dead_code(self.function)
                    return changed
                changed = True
        raise UnspoolError(f"the rewrites do not settle: {quoted(self._last_applied)} keeps applying")

    def _sweep(self, block: Block) -> bool:
        changed = False
        for op in list(block.ops):
            if op.parent is None:
                continue
            for region in op.regions:
                for inner in region.blocks:
                    changed |= self._sweep(inner)
            rules = (rule for rule in self.rules_for(op) if rule.name not in self.disabled)
            changed |= any(self._attempt(rule, op) for rule in rules)
        return changed

    def _attempt(self, rule: Rule, op: Operation) -> bool:
        self.builder.before(op)
        previous = op.prev_op
        try:
            results = self.invoke(rule, op)
        except Refusal as reason:
            self.declined(rule, op, reason)
            self._erase_unused(_between(previous, op))
            return False
        for old, new in zip(op.results, results):
            if new is not None:
                self.replace(old, new)
        built = _between(previous, op)
        operands = _producers(op)
        erase(op)
        location = provenance.fused([*reversed(self._erase_unused(operands)), op.location])
        for new_op in built:
            for nested in all_ops(new_op):
                nested.location = provenance.fused([location, nested.location])
        self._last_applied = rule.name
        self.applied(rule, op, location)
        return True

    def _erase_unused(self, candidates: list[Operation]) -> list[LocationAttr]:
        """Erase what has just died, so that rules see true use counts. What the builder may hand out again stays."""
        locations = []
        while candidates:
            op = candidates.pop()
            tensors = all(not hasattr(r.type, "bitwidth") and r.type.name != "index" for r in op.results)
            if op.parent is not None and tensors and (op.operands or op.regions) and is_dead(op):
                locations.append(op.location)
                candidates += _producers(op)
                erase(op)
        return locations


def _between(first: Operation | None, last: Operation) -> list[Operation]:
    found = []
    op = last.prev_op
    while op is not None and op is not first:
        found.append(op)
        op = op.prev_op
    return found[::-1]


def _producers(op: Operation) -> list[Operation]:
    return [value.owner for nested in all_ops(op) for value in nested.operands if isinstance(value.owner, Operation)]


def running() -> Rewriter:
    return _running.get()


def produced_by(x: Tensor, definition: torch.Definition[..., Any]) -> torch.Arguments | None:
    """The arguments of the op that made `x`, if it is of this kind and is not kept."""
    op = None if x.content is not None else x.value.owner
    if not isinstance(op, definition.op) or KEPT in op.attributes:
        return None
    analysis = running().analysis
    return op.arguments(analysis.tensor, analysis.size)


def require_single_use(x: Tensor) -> None:
    require(isinstance(x.value.type, TensorType) and x.value.has_one_use(), "an intermediate value has other uses")
