"""A pass on the NPU's own dialect."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, PatternRewriteWalker, RewritePattern, op_type_rewrite_pattern

from toy_npu.dialect import CopyOp, Instruction


class _FuseClamp(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, clamp: CopyOp, rewriter: PatternRewriter) -> None:
        maker = clamp.x.owner
        if not isinstance(maker, Instruction) or maker.low or maker.high:
            return
        if not maker.y.has_one_use():
            return  # Another op needs the result before the clamp.
        maker.properties.update(clamp.properties)
        maker.location = clamp.location  # Its result is now that of the clamp's node.
        rewriter.replace_op(clamp, [], [maker.y])


@dataclass(frozen=True)
class FuseClamps(ModulePass):
    """Let an instruction clamp its own result."""

    name = "npu-fuse-clamps"

    def apply(self, ctx: Context, module: ModuleOp) -> None:
        PatternRewriteWalker(_FuseClamp()).rewrite_module(module)
