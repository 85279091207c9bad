"""The rewrite driver of every stage: it applies rules until none applies, and hears why each declines.

It works in rounds. A round walks the function in order, and tries the ops that are on the worklist: at first all, and
later those near a change. What replaces an op keeps the locations of all that went with it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TypeVar

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import LocationAttr, ModuleOp, TensorType
from xdsl.ir import Block, Operation, SSAValue

from unspool.dialects import torch
from unspool.dialects.core import provenance
from unspool.dialects.core.builder import cast_to_shape
from unspool.dialects.core.errors import Refusal, UnspoolError, quoted, require
from unspool.dialects.core.kept import KEPT
from unspool.dialects.core.walking import all_ops
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.functions.decompositions import FOLDS
from unspool.passes.rewriting.context import analysis_of
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.dead_code import erase, is_dead, remove_dead_code

_Function = TypeVar("_Function", bound=Callable[..., object])
_running: ContextVar[Rewriter] = ContextVar("rewriter")
_MOST_IDLE_ROUNDS = 100  # in a row that leave the function no smaller; real graphs settle in a handful
_REACH = 12
"""A rule looks back from its op through at most this many others, so a change concerns no op that is further on."""
_MOST_READERS = 8
"""A constant that more ops read is a number such as 0 or 1, and no rule asks who else reads it."""


@dataclass(frozen=True)
class Rule:
    name: str
    function: Callable[..., object]
    """Returns what replaces the op's results, or raises a `Refusal` before it has changed anything."""


class RuleSet:
    """Rules by the op that they start from. Use an instance as a decorator: `@rules(torch.add)`."""

    def __init__(self, *parts: RuleSet) -> None:
        self.by_root: dict[Hashable, list[Rule]] = {}
        for part in parts:
            for root, rules in part.by_root.items():
                own = self.by_root.setdefault(root, [])
                own += [rule for rule in rules if rule not in own]

    def __call__(self, *roots: Hashable) -> Callable[[_Function], _Function]:
        def register(function: _Function) -> _Function:
            for root in roots:
                self.by_root.setdefault(root, []).append(Rule(function.__name__.replace("_", "-"), function))
            return function

        return register

    def apply(self, ctx: Context, module: ModuleOp) -> None:
        """Run these rules, which are on `torch` ops."""
        for function in functions(module):
            Rewriter(function, self, analysis_of(ctx, function, Analysis)).run()


class Made(NamedTuple):
    """The op that made a tensor."""

    definition: torch.Rule
    arguments: torch.Arguments


class Rewriter:
    """Rewrites `torch` ops; a rule takes the same arguments as its op. Other stages override the first methods."""

    def __init__(
        self, function: func.FuncOp, rules: RuleSet, analysis: Analysis, builder: torch.TorchBuilder | None = None
    ) -> None:
        self.function = function
        self.rules = rules
        self.analysis = analysis
        self.builder = builder or torch.TorchBuilder(decompositions=FOLDS)
        self.passed: set[Operation] = set()
        """The ops that this round has come by."""
        self._worklist: dict[Operation, int] = {}
        """For each op: how many steps further the change that put it there may matter."""
        self._made: dict[SSAValue, Made | None] = {}
        self._last_applied = ""
        self._has_leftovers = False
        """Whether a rule has built constants or sizes in this round, and then declined."""

    def rules_for(self, op: Operation) -> Iterable[Rule]:
        if isinstance(op, torch.TorchOp) and KEPT not in op.attributes:
            return self.rules.by_root.get(op.definition, ())
        return ()

    def invoke(self, rule: Rule, op: Operation) -> Sequence[SSAValue | None]:
        assert isinstance(op, torch.TorchOp)
        results = torch.as_tuple(rule.function(**op.arguments(self.analysis.tensor, self.analysis.size)))
        return [y.value for y in results]

    def read_maker(self, value: SSAValue) -> Made | None:
        """The op of `value` as a `torch` op, unless it is kept."""
        op = value.owner
        if not isinstance(op, torch.TorchOp) or KEPT in op.attributes:
            return None
        return Made(op.definition, op.arguments(self.analysis.tensor, self.analysis.size))

    def replace(self, old: SSAValue, new: SSAValue) -> None:
        new = cast_to_shape(new, old.type)
        self.reconsider(old, new)
        old.replace_all_uses_with(new)

    def reconsider(self, old: SSAValue, new: SSAValue) -> None:
        """What follows `old` is analysed anew, unless the same is known of `new`. Its sizes may be about to go."""
        was = self.analysis.fact(old)
        now = self.analysis.fact(new)
        if not isinstance(now, Tensor):
            return
        if not isinstance(was, Tensor) or was.shape != now.shape or (was.content is None and now.content is not None):
            self.revisit(self.analysis.forget_what_follows(old), 0)
            self._made.clear()

    def applied(self, rule: Rule, op: Operation, location: LocationAttr) -> None:
        """Called when `rule` has replaced `op`; `location` names everything that went with it."""

    def declined(self, rule: Rule, op: Operation, reason: Refusal) -> None:
        """Called when `rule` does not apply to `op`."""

    def blocks_of(self, op: Operation) -> Iterable[Block]:
        """Those whose ops are rewritten too."""
        return [block for region in op.regions for block in region.blocks]

    def maker(self, value: SSAValue) -> Made | None:
        if value not in self._made:
            self._made[value] = self.read_maker(value)
        return self._made[value]

    def revisit(self, ops: Iterable[Operation], reach: int = _REACH) -> None:
        """Put ops on the worklist, and with them what follows them within `reach` steps."""
        for op in ops:
            if self._worklist.get(op, -1) < reach:
                self._worklist[op] = reach

    @contextmanager
    def active(self) -> Iterator[None]:
        """Make this the rewriter that `running` gives."""
        token = _running.set(self)
        try:
            with self.builder:
                yield
        finally:
            _running.reset(token)

    def statements(self, root: Operation) -> Iterator[Operation]:
        """The ops in order, each after those in its regions, but for those that are built or erased meanwhile."""
        for block in self.blocks_of(root):
            for op in list(block.ops):
                if op.regions and op.parent is not None:
                    yield from self.statements(op)
                if op.parent is not None:
                    yield op

    def run(self) -> bool:
        """Rewrite until no rule applies, and say whether any did."""
        self._worklist = dict.fromkeys(self.statements(self.function), 0)
        with self.active():
            return any(map(self.rules_for, self._worklist)) and self._settle()

    def _settle(self) -> bool:
        remove_dead_code(self.function)
        changed = False
        smallest = math.inf
        idle = 0
        while self._round():
            changed = True
            remove_dead_code(self.function, self._note_erasure)
            size = len(self.passed)
            idle = 0 if size < smallest else idle + 1
            smallest = min(smallest, size)
            if idle == _MOST_IDLE_ROUNDS:
                raise UnspoolError(f"the rewrites do not settle: {quoted(self._last_applied)} keeps applying")
        if self._has_leftovers:
            remove_dead_code(self.function)
        return changed

    def _round(self) -> bool:
        self.builder.forget()
        self.passed = set()
        self._has_leftovers = False
        changed = False
        for op in self.statements(self.function):
            if (reach := self._worklist.pop(op, None)) is not None:
                if reach:
                    self.revisit(_readers(op), reach - 1)
                for rule in self.rules_for(op):
                    if self._attempt(rule, op):
                        changed = True
                        break
            self.passed.add(op)
        return changed

    def _attempt(self, rule: Rule, op: Operation) -> bool:
        self.builder.before(op)
        previous = op.prev_op
        try:
            results = self.invoke(rule, op)
        except Refusal as reason:
            self.declined(rule, op, reason)
            if op.prev_op is not previous:
                self._erase_unused(ops_between(previous, op), is_news=False)
                self._has_leftovers = True
            return False

        readers = list(_readers(op))
        for old, new in zip(op.results, results):
            if new is not None:
                self.replace(old, new)
        for reader in readers:
            for result in reader.results:
                self._made.pop(result, None)
        self.revisit(readers)
        built = ops_between(previous, op)
        operands = _producers(op)
        self._note_erasure(op)
        erase(op)
        location = provenance.fused([*reversed(self._erase_unused(operands)), op.location])
        for new_op in built:
            for nested in all_ops(new_op):
                nested.location = provenance.fused([location, nested.location])
                self.revisit([nested], 0)
        self._last_applied = rule.name
        self.applied(rule, op, location)
        return True

    def _note_erasure(self, op: Operation) -> None:
        """Each operand is about to have a reader less, which a rule for one of the others may be waiting for."""
        for value in op.operands:
            readers = [use.operation for use in islice(value.uses, _MOST_READERS + 1)]
            if len(readers) <= _MOST_READERS:
                self.revisit(readers)
                if isinstance(value.owner, Operation):
                    self.revisit([value.owner], 0)

    def _erase_unused(self, candidates: list[Operation], *, is_news: bool = True) -> list[LocationAttr]:
        """Erase what has just died, so that rules see true use counts. What the builder may hand out again stays."""
        locations = []
        while candidates:
            op = candidates.pop()
            tensors = all(not hasattr(r.type, "bitwidth") and r.type.name != "index" for r in op.results)
            if op.parent is not None and tensors and (op.operands or op.regions) and is_dead(op):
                locations.append(op.location)
                candidates += _producers(op)
                if is_news:
                    self._note_erasure(op)
                erase(op)
        return locations


def ops_between(first: Operation | None, last: Operation) -> list[Operation]:
    found = []
    op = last.prev_op
    while op is not None and op is not first:
        found.append(op)
        op = op.prev_op
    return found[::-1]


def _readers(op: Operation) -> Iterator[Operation]:
    """An op whose region yields a result counts as reading it."""
    for result in op.results:
        for use in result.uses:
            reader = use.operation
            yield reader
            if not reader.results and (parent := reader.parent_op()) is not None:
                yield parent


def _producers(op: Operation) -> list[Operation]:
    return [value.owner for nested in all_ops(op) for value in nested.operands if isinstance(value.owner, Operation)]


def running() -> Rewriter:
    return _running.get()


def maker(x: Tensor) -> Made | None:
    """The op that made `x`, unless its elements are known."""
    return None if x.content is not None else _running.get().maker(x.value)


def produced_by(x: Tensor, definition: torch.Rule) -> torch.Arguments | None:
    """The arguments of the op that made `x`, if it is of this kind and is not kept."""
    made = maker(x)
    return dict(made.arguments) if made is not None and made.definition is definition else None


def require_single_use(x: Tensor) -> None:
    require(isinstance(x.value.type, TensorType) and x.value.has_one_use(), "an intermediate value has other uses")
