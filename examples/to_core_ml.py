"""A file of StableHLO with fixed sizes as a Core ML package. It needs `stablehlo-coreml`.

python examples/to_core_ml.py model.mlir model.mlpackage
"""

import sys
from pathlib import Path

import coremltools
import stablehlo_coreml
from jax.interpreters.mlir import ir, make_ir_context

TARGET = coremltools.target.iOS18

if __name__ == "__main__":
    source, package = sys.argv[1:]
    module = ir.Module.parse(Path(source).read_text("utf-8"), context=make_ir_context())
    program = stablehlo_coreml.convert(module, minimum_deployment_target=TARGET)
    passes = stablehlo_coreml.build_pass_pipeline()
    coremltools.convert(program, source="milinternal", minimum_deployment_target=TARGET, pass_pipeline=passes).save(
        package
    )
