"""What the package adds to xDSL. Each part is imported when it is first used."""

from functools import partial
from pkgutil import resolve_name

from xdsl.universe import Universe

UNIVERSE = Universe(
    all_dialects={"npu": partial(resolve_name, "toy_npu.dialect:NPU")},
    all_passes={
        "convert-torch-to-npu": partial(resolve_name, "toy_npu.conversion:ConvertTorchToNpu"),
        "npu-fuse-clamps": partial(resolve_name, "toy_npu.fusion:FuseClamps"),
    },
)
