"""`unspool quantize`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from unspool.dialects.core.errors import UnspoolError, printable, quoted
from unspool.files import is_stream, require_spared
from unspool.frontends.model_files import ModelFile
from unspool.tools import feeds
from unspool.tools.data_files import read_data_set
from unspool.tools.terminal import progress

if TYPE_CHECKING:
    from unspool.runtime.values import Feed, ValueInfo

EXAMPLES = """\
unspool quantize model.onnx -o small.onnx --bits 4
unspool quantize model.onnx -o integers.onnx --samples pictures
unspool quantize model.onnx -o fast.onnx --samples pictures --tolerance 0.02
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="an .onnx file, or .mlir of the onnx stage")
    add("-o", "--output", metavar="OUT.onnx", type=Path, required=True, help="where to write the model")
    add("--bits", type=int, choices=(8, 4), default=8, help="of each weight (default: 8)")
    add("--samples", metavar="FOLDER", type=Path, help="typical inputs: a file or a test_data_set folder for each call")
    add("--tolerance", metavar="X", type=float, help="the relative RMS error that the outputs may have, such as 0.02")


def _read_samples(folder: Path, inputs: Sequence[ValueInfo]) -> list[Feed]:
    if not folder.is_dir():
        raise UnspoolError(f"the samples must be a folder, and {quoted(str(folder))} is none")
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    if data_sets := [path for path in entries if path.name.startswith("test_data_set_")]:
        return [{info.name: x for info, x in zip(inputs, read_data_set(path, "input", inputs))} for path in data_sets]
    return [feeds.read_feed([str(path)], inputs, {}) for path in entries if path.is_file()]


def run(options: argparse.Namespace) -> int:
    from unspool.api import optimizer
    from unspool.driver import compilation
    from unspool.frontends.onnx import exporter
    from unspool.quantization.quantizing import quantized

    model = ModelFile.read(options.model)
    with progress("quantising") as step:
        module = optimizer.load_onnx_stage(model)
        require_spared(model.paths(), options.output)
        samples = options.samples and _read_samples(options.samples, compilation.inputs_of(module))
        result = quantized(module, options.bits, samples, options.tolerance, step)
        written = optimizer.load_onnx_stage(result.model)
        exporter.save_onnx(written, options.output, model)

    before, after = (optimizer.census(each, exported=True).weight_bytes for each in (module, written))
    count = result.narrow.total()
    lines = [
        f"layers: {count:,} of {count + len(result.wide):,} are quantised",
        *(f"  {name}: {layers:,}" for name, layers in result.narrow.most_common()),
        f"bytes of constants: {before:,} -> {after:,}",
    ]
    if result.error is not None:
        on_what = "samples that were not calibrated on" if options.tolerance else "the samples"
        lines.append(f"error: {result.error:.2%}, on {on_what}")
    if result.wide:
        lines += ["left in float32:", *(f"  {printable(name)}" for name in result.wide)]
    print("\n".join(lines), file=sys.stderr if is_stream(options.output) else sys.stdout)
    return 0
