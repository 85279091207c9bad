"""Whatever has an entry in a table of ops, lowerings or rules has a lit case too. This only reads the lit files."""

import pkgutil
import re
from pathlib import Path

import pytest

from unspool.codegen.llvm import modules  # noqa: F401  (it fills the table of emitters)
from unspool.codegen.llvm.function import EMITTERS
from unspool.dialects import torch
from unspool.passes import torch_to_stablehlo, torch_to_tosa
from unspool.passes.aten_to_torch import ops as aten_families
from unspool.passes.exits.expansions import EXPANSIONS
from unspool.passes.functions.decompositions import DECOMPOSITIONS
from unspool.passes.torch_rewrites.composites import RULES

TESTS = Path(__file__).parents[1]
WAYS_OUT = {
    "linalg": list(torch.TORCH.operations),
    "stablehlo": [*EXPANSIONS, *torch_to_stablehlo.lowers],
    "tosa": [*EXPANSIONS, *torch_to_tosa.lowers],
}
"""By the NAME of a folder `torch_to_NAME`: the ops that it must have cases for, such as a table of lowerings."""


def text_of(pattern):
    return "\n".join(path.read_text() for path in sorted(TESTS.glob(pattern)))


def ops_in(pattern):
    """The names of the ops in the input of these files. A mention in a comment or a check does not count."""
    code = re.sub(r"//.*", "", text_of(pattern))
    return set(re.findall(r"(?:^|=)\s*\"?([a-z]+\.\w+)", code, re.MULTILINE))


def without_a_case(table, pattern):
    """`table` has definitions, or classes of ops."""
    names = {f"torch.{entry.name.removeprefix('torch.')}" for entry in table}
    return sorted(names - ops_in(pattern))


@pytest.mark.parametrize("way", WAYS_OUT)
def test_each_op_has_a_case_on_its_way_out(way):
    assert without_a_case(WAYS_OUT[way], f"passes/torch_to_{way}/*.mlir") == []


def test_each_decomposition_has_a_case():
    assert without_a_case(DECOMPOSITIONS, "passes/torch_rewrites/decomposition.mlir") == []


@pytest.mark.parametrize("check", ["CHECK(-NEXT)?", "CHECK-NOT"], ids=["found", "near miss"])
def test_each_composite_has_a_case(check):
    text = text_of("passes/torch_rewrites/composites.mlir") + text_of("passes/torch_rewrites/regrouping.mlir")
    assert [name for name in RULES if not re.search(rf"// {check}:.* torch\.{name}\b", text)] == []


def test_each_family_of_aten_operators_has_a_case():
    labelled = re.findall(r"// CHECK-LABEL: (\w+?)__", text_of("passes/aten_to_torch/*.mlir"))
    assert [family.name for family in pkgutil.iter_modules(aten_families.__path__) if family.name not in labelled] == []


def test_each_file_of_emitters_has_a_case():
    """A case is a function whose name starts with that of the file, and which has one of the file's ops."""
    functions = text_of("compiler/codegen/*.mlir").split("func.func private @")
    covered = {}
    for op, emitter in EMITTERS.items():
        file = emitter.__module__.rpartition(".")[2]
        has_op = any(text.startswith(f"{file}_") and op in text.partition("\n}")[0] for text in functions)
        covered[file] = covered.get(file) or has_op
    assert [file for file, has_case in covered.items() if not has_case] == []
