"""Any model, with its parts on the simulator and the rest compiled by unspool."""

from xdsl.context import Context

import unspool
from toy_npu.conversion import ConvertTorchToNpu, plan
from toy_npu.fusion import FuseClamps
from toy_npu.simulator import Simulator


def back_end(model: object) -> unspool.Model:
    """`model` is anything that `unspool.compile` takes. `check`, `reduce` and `fuzz` take this function."""
    split = unspool.partition(model, plan)
    for part in split.parts.values():
        ConvertTorchToNpu().apply(Context(), part)
        FuseClamps().apply(Context(), part)
    return unspool.compile(split.host, externals={name: Simulator(part) for name, part in split.parts.items()})
