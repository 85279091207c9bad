"""Every lowering from ONNX has a lit case in this folder."""

import importlib
import re
from pathlib import Path

from xdsl.dialects import func

from unspool.dialects import onnx
from unspool.frontends.mlir.text import parse_mlir
from unspool.passes.onnx_to_torch.registry import LOWERINGS, families, find_lowering

# A label by itself only finds the function, so at least one more directive must follow it.
CHECKED_FUNCTION = re.compile(r"^// CHECK-LABEL: +@(\w+)\n// CHECK(?:-(?:NEXT|SAME|NOT|DAG|COUNT-\d+))?:", re.M)
RUNS_THE_CONVERSION = re.compile(r"^// RUN: unspool-opt .*convert-onnx-to-torch.*\| filecheck %s$", re.M)


def lowerings_with_a_case(text, name="<text>"):
    """The domain, op and first opset of each lowering that a checked function of this lit file reaches."""
    if not RUNS_THE_CONVERSION.search(text):
        return set()
    found = set()
    for part in text.split("// -----"):
        checked = CHECKED_FUNCTION.findall(part)
        for function in parse_mlir(part, name).ops:
            if isinstance(function, func.FuncOp) and function.sym_name.data in checked:
                found |= lowerings_in(function)
    return found


def lowerings_in(function):
    nodes = [op for op in function.walk() if isinstance(op, onnx.OnnxOp)]
    return {(node.domain, node.op_type, lowering.since) for node in nodes if (lowering := find_lowering(node))}


def test_every_lowering_has_a_lit_case():
    for family in families():
        importlib.import_module(family)
    missing = {(*op, lowering.since) for op, versions in LOWERINGS.items() for lowering in versions}
    assert missing, "the registry is empty"
    for path in Path(__file__).parent.rglob("*.mlir"):
        missing -= lowerings_with_a_case(path.read_text(), str(path))
    assert not missing, f"these lowerings have no lit case: {sorted(missing)}"


def test_a_case_counts_only_for_its_own_opset_and_only_if_it_is_checked():
    run = "// RUN: unspool-opt %s --convert-onnx-to-torch | filecheck %s\n"
    label = "// CHECK-LABEL: @pad\n"
    check = "// CHECK: torch.constant_pad\n"
    function = """func.func @pad(%x: tensor<4xf32>) -> tensor<7xf32> {
      %y = "onnx.PadV2"(%x) {pads = [1, 2]} : (tensor<4xf32>) -> tensor<7xf32>
      onnx.Return %y : tensor<7xf32>
    }"""
    assert lowerings_with_a_case(run + label + check + function) == {("", "Pad", 2)}
    assert not lowerings_with_a_case(run + label + function)
    assert not lowerings_with_a_case(run + label.replace("@pad", "@other") + check + function)
    assert not lowerings_with_a_case(label + check + function)
