"""An out-of-tree pass that does at each op what the op's attribute `do` says."""

from dataclasses import dataclass

from xdsl.dialects import arith
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriteWalker, RewritePattern
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.universe import Universe
from xdsl.utils.exceptions import DiagnosticException

from unspool.passes.rewriting.diagnostics import emit_diagnostic


def _task(op):
    return op.attributes["do"].data if "do" in op.attributes else None


class _Pattern(RewritePattern):
    def match_and_rewrite(self, op, rewriter):
        match _task(op):
            case "raise in a pattern":
                raise DiagnosticException("the pattern gives up")
            case "emit_error at the operand":
                op.operands[0].owner.emit_error("its reader objects", DiagnosticException())
            case "crash":
                raise KeyError("lost")


@dataclass(frozen=True)
class Judge(ModulePass):
    name = "judge"

    def apply(self, ctx, module):
        for op in list(module.walk()):
            match _task(op):
                case "emit_error":
                    op.emit_error("the NPU lacks this", ValueError("no such unit"))
                case "error" | "warning" | "remark" as severity:
                    emit_diagnostic(op, severity, f"here is the {severity}")
                    emit_diagnostic(op.parent_op(), "note", f"around the {severity}")
                case "warn at a new op":
                    new = arith.NegfOp(op.results[0])
                    Rewriter.insert_op(new, InsertPoint.after(op))
                    emit_diagnostic(new, "warning", "it has no location")
        PatternRewriteWalker(_Pattern()).rewrite_module(module)


UNIVERSE = Universe(all_passes={"judge": lambda: Judge})
