"""The rewrite driver for `onnx` ops."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Operation, SSAValue

from unspool.dialects import onnx, torch
from unspool.dialects.core import dims, provenance
from unspool.dialects.core.errors import Mismatch, Refusal, UnspoolError, quoted, require
from unspool.dialects.core.kept import KEPT
from unspool.dialects.core.provenance import Origin
from unspool.dialects.onnx import bookkeeping as kept
from unspool.passes.onnx_rewrites.arithmetic import as_torch_op
from unspool.passes.onnx_rewrites.nodes import Node, Value, is_plain, match
from unspool.passes.onnx_rewrites.registry import ANY_OP, rule_set
from unspool.passes.onnx_to_torch.tracing import OnnxAnalysis
from unspool.passes.rewriting.dead_code import erase
from unspool.passes.rewriting.driver import Made, Rewriter, Rule, ops_between, running

_SMALL = 1 << 10
_LARGE = 1 << 28


class Applied(NamedTuple):
    rewrite: str
    nodes: list[Origin]
    """The nodes that it replaced, with those that only they read."""


class Declined(NamedTuple):
    reason: str
    came_close: bool


@dataclass
class History:
    """What the rewrites did, and why the others did not."""

    applied: list[Applied] = field(default_factory=list)
    declined: dict[tuple[Operation, str], Declined] = field(default_factory=dict)


class OnnxRewriter(Rewriter):
    analysis: OnnxAnalysis

    def __init__(
        self,
        function: func.FuncOp,
        opsets: Mapping[str, int],
        disabled: Collection[str] = (),
        history: History | None = None,
        for_comparison: bool = False,
        exact: bool = False,
    ) -> None:
        super().__init__(function, rule_set(), OnnxAnalysis(function))
        self.disabled = disabled
        self.opsets = opsets
        self.history = history
        self.for_comparison = for_comparison
        """Whether the result is only compared with another model, so that it need not stay small, or load anywhere."""
        self.exact = exact
        """Whether rewrites must leave alone what changes rounding by more than reordering does."""
        self.allowance = _LARGE if for_comparison else _SMALL
        """A rewrite may make a constant of this many bytes. A larger one must take the place of as many."""
        self._seen: dict[Hashable, dict[Operation, None]] = {}

    def run(self) -> bool:
        changed = super().run()
        end = self.function.body.block.last_op
        # `func.return` needs the signature's very types; `onnx.Return` takes more or less exact ones.
        if isinstance(end, func.ReturnOp) and end.operand_types != self.function.function_type.outputs.data:
            self.function.body.block.add_op(onnx.ReturnOp(*end.operands))
            erase(end)
        return changed

    def remember(self, key: Hashable, op: Operation) -> None:
        """An op that was remembered under `key` and comes later may now have an earlier twin."""
        same = self._seen.setdefault(key, {})
        self.revisit(other for other in same if other is not op and other not in self.passed)
        same[op] = None

    def earlier(self, key: Hashable) -> list[Operation]:
        """The ops remembered under `key` whose results can be used at the current op."""
        here = self.builder.block
        before = (op for op in self._seen.get(key, ()) if op in self.passed)
        return [op for op in before if op.parent is not None and op.parent.is_ancestor(here)]

    def first_of(self, key: Hashable) -> Operation | None:
        return next(iter(self.earlier(key)), None)

    def rules_for(self, op: Operation) -> Iterable[Rule]:
        if not isinstance(op, onnx.OnnxOp) or all(result.first_use is None for result in op.results):
            return ()
        if KEPT in op.attributes:
            return ()
        own = self.rules.by_root.get((op.domain, op.op_type), []) if is_plain(op) else []
        rules = own if isinstance(op, onnx.ConstantOp) else self.rules.by_root["", ANY_OP] + own
        return [rule for rule in rules if rule.name not in self.disabled] if self.disabled else rules

    def read_maker(self, value: SSAValue) -> Made | None:
        return as_torch_op(Value(value))

    def invoke(self, rule: Rule, op: Operation) -> Sequence[SSAValue | None]:
        assert isinstance(op, onnx.OnnxOp)
        before = op.prev_op
        returned = rule.function(Node(op))
        match(returned is not None, "it does not apply")
        results = [*torch.as_tuple(returned), *[None] * len(op.results)][: len(op.results)]
        if not all(isinstance(new, Value | None) for new in results):
            raise UnspoolError(f"the rewrite {quoted(rule.name)} must return a Value for each output")
        for old, new in zip(op.results, results):
            require(new is not None or old.first_use is None, "another of its outputs is used")
            if new is not None:
                self._check_replacement(old, new.ssa)
        self._pass_on_names(op, results, before)
        return [new and new.ssa for new in results]

    def _check_replacement(self, old: SSAValue, new: SSAValue) -> None:
        require(not old.owner.is_ancestor(new.owner), "the replacement is the node itself")
        readers = (operand for operand in getattr(new.owner, "operands", ()))
        require(all(operand is not old for operand in readers), "the replacement reads what it replaces")
        was = self.analysis.fact(old)
        now = self.analysis.fact(new)
        if isinstance(was, torch.Tensor) and isinstance(now, torch.Tensor):
            differ = any(dims.is_static(a, b) and a != b for a, b in zip(was.shape, now.shape))
            same = (was.dtype, was.rank) == (now.dtype, now.rank) and not differ
            require(same, "the replacement would have another type or shape")

    def _pass_on_names(self, op: Operation, results: Sequence[Value | None], before: Operation | None) -> None:
        """A new node takes the name and the notes of the one that it replaces, and its output that output's name."""
        built = set(ops_between(before, op))
        names = kept.strings_in(op.attributes.get(kept.OUTPUTS))
        for position, new in enumerate(results):
            if new is not None and (owner := new.ssa.owner) in built and len(owner.results) == 1:  # type: ignore[union-attr]
                assert isinstance(owner, Operation)
                new.ssa.name_hint = new.ssa.name_hint or op.results[position].name_hint
                if position < len(names):
                    owner.attributes.setdefault(kept.OUTPUTS, kept.texts([names[position]]))
                for key in () if isinstance(owner, onnx.ConstantOp) else (kept.NODE_NAME, kept.DOC, kept.METADATA):
                    if key in op.attributes:
                        owner.attributes.setdefault(key, op.attributes[key])

    def replace(self, old: SSAValue, new: SSAValue) -> None:
        self.reconsider(old, new)
        # Not `replace_all_uses_with`, which would hand the old name to an existing value.
        for use in list(old.uses):
            use.operation.operands[use.index] = new

    def applied(self, rule: Rule, op: Operation, location: LocationAttr) -> None:
        if self.history is not None:
            nodes = provenance.origins(location)
            if isinstance(op, onnx.ConstantOp):
                nodes = [node for node in nodes if node.op_type == "Constant"]
            self.history.applied.append(Applied(rule.name, nodes))

    def declined(self, rule: Rule, op: Operation, reason: Refusal) -> None:
        if self.history is not None:
            self.history.declined[op, rule.name] = Declined(str(reason), not isinstance(reason, Mismatch))


def rewriter() -> OnnxRewriter:
    found = running()
    assert isinstance(found, OnnxRewriter)
    return found
