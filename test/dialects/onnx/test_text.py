import random
import re
from pathlib import Path

import onnx

from unspool import parse_mlir, print_mlir
from unspool.dialects.core.errors import UnspoolError
from unspool.frontends.onnx.exporter import export_onnx

HERE = Path(__file__).parent
MODULES = [re.sub(r"//.*", "", part) for part in (HERE / "syntax.mlir").read_text().split("// -----")]
TOKEN = re.compile(r'"[^"\n]*"|[%!#@]?[\w.]+|\S')
SPARE = ["none", "[]", "-1", "99999999999999999999", '"x"', "i1", "index", "unit", "1.5", "dense<0> : tensor<i3>"]


def test_the_example_in_the_docs_is_a_valid_model():
    (text,) = re.findall(r"```mlir\n(.*?)```", (HERE.parents[2] / "docs/onnx-dialect.md").read_text(), re.DOTALL)
    onnx.checker.check_model(export_onnx(parse_mlir(text, "docs")), full_check=True)


def mutated(rng):
    text = rng.choice(MODULES)
    tokens = list(TOKEN.finditer(text))
    old = rng.choice(tokens)
    alike = [token[0] for token in tokens if token[0][0] == old[0][0]]
    return text[: old.start()] + rng.choice(rng.choice([alike, alike, SPARE, [""]])) + text[old.end() :]


def test_mutated_text_is_read_whole_or_refused(count=500):
    rng, exported = random.Random(0), 0
    for _ in range(count):
        try:
            module = parse_mlir(mutated(rng), "mutant")
        except UnspoolError:
            continue
        assert parse_mlir(print_mlir(module), "again").is_structurally_equivalent(module)
        try:
            exported += bool(export_onnx(module).graph.node)
        except UnspoolError:
            continue
    assert exported > count // 10
