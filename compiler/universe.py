"""What unspool adds to `xdsl-opt` and other xDSL tools: its dialects, its passes and `.onnx` input."""

from __future__ import annotations

from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.universe import Universe
from xdsl.utils.frontend import Frontend

from unspool.frontends.mlir.text import DIALECTS
from unspool.passes import PASSES


@dataclass(frozen=True)
class OnnxFrontend(Frontend):
    name = "onnx"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        from unspool.frontends.onnx.importer import import_onnx

        # External weights are found relative to the model's file, so a file is read by its name.
        return import_onnx(input.read() if input_name == "stdin" else input_name)


UNIVERSE = Universe(all_dialects=DIALECTS, all_passes=PASSES, all_frontends={"onnx": lambda: OnnxFrontend})
