"""docs/reference.md, from the definitions of the ops and the passes. Running this file as a script writes it."""

import ast
import dataclasses
import inspect
import itertools
import re
import textwrap
from pathlib import Path

import pytest

from unspool import parse_mlir
from unspool.dialects import torch
from unspool.dialects.kernel import attributes
from unspool.frontends.mlir.text import make_context
from unspool.passes import PASSES
from unspool.passes.functions.decompositions import DECOMPOSITIONS
from unspool.passes.rewriting import contract

PAGE = Path(__file__).resolve().parents[2] / "docs" / "reference.md"
EXAMPLES = Path(__file__).with_name("reference_examples.mlir")
MARKER = "<!-- The rest is written by `python test/dialects/test_reference.py`. -->\n"
OPS = {op.name: op for dialect in ("torch", "kernel") for op in make_context().get_dialect(dialect).operations}
PLACEHOLDERS = {"Ints": "[INT, ...]", "Sizes": "[SIZE, ...]", "int": "INT", "float": "FLOAT", "str": "STRING"}
PLACEHOLDERS |= {"DType": "TYPE", "bool": ""}
OWN_SYNTAX = {
    "torch.constant": "torch.constant dense<ELEMENTS> : TYPE",
    "torch.external": "torch.external %operand, ... {unspool.kept = STRING, ATTRIBUTES}",
    "torch.from_sizes": "torch.from_sizes [%size, ...] : TYPE",
    "torch.item": "torch.item %x[INT] : TYPE",
    "kernel.fused": "kernel.fused (%inner = %outer : TYPE (order [INT, ...])?, ...) -> (TYPE (order [INT, ...])?, ...) "
    "(attributes {packing = PACKING, schedule = SCHEDULE})? {BODY}",
    "kernel.rows": "kernel.rows -> (TYPE, ...) attributes {axes = INT, block = INT} {BODY}",
    "kernel.yield": "kernel.yield %value, ... : TYPE, ...",
}


def meaning(documented):
    """Its docstring, without the examples in it."""
    paragraphs = inspect.cleandoc(documented.__doc__).split("\n\n")
    return " ".join(" ".join(text.split()) for text in paragraphs if not text.startswith(" "))


def syntax(op):
    if not issubclass(op, torch.TorchOp):
        return OWN_SYNTAX[op.name]
    parts = []
    for operand in op.definition.operands:
        parts.append(f"%{operand.name}" + ("..." if "Sequence" in operand.annotation else "?" * (not operand.required)))
    parts = [", ".join(parts)]
    for attribute in op.definition.attributes:
        text = f"{attribute.name} {PLACEHOLDERS[attribute.annotation]}".strip()
        default = "" if attribute.required or attribute.default in (None, False) else f" = {attribute.default!r}"
        parts.append(text if attribute.required else f"({text}{default})?".replace("'", '"'))
    return " ".join(filter(None, [op.name, *parts]))


def elementwise_example(op):
    """For an op that has operands and nothing else."""
    names = [f"%{operand.name}" for operand in op.definition.operands]
    given = "tensor<4xi32>" if "bitwise" in op.name else "tensor<4xf32>"
    result = "tensor<4xi1>" if op.definition.name in ("eq", "lt", "le") else given
    line = f"%y = {op.name} {', '.join(names)} : ({', '.join([given] * len(names))}) -> {result}"
    return f"func.func @f({', '.join(f'{name}: {given}' for name in names)}) {{\n{line}\nreturn\n}}"


def example(op, module):
    """An op that has been parsed and verified, as it prints."""
    if not any(isinstance(found, op) for found in module.walk()):
        module = parse_mlir(elementwise_example(op), op.name)
    module.verify()
    text = str(next(found for found in module.walk() if isinstance(found, op)))
    return re.sub(r"^%\d+", "%y", text)


def described_fields(kind):
    """Each field of a dataclass, with the string that follows it in the source."""
    body = ast.parse(textwrap.dedent(inspect.getsource(kind))).body[0].body
    notes = {
        field.target.id: " ".join(after.value.value.split())
        for field, after in itertools.pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }
    return [(field, notes.get(field.name, "")) for field in dataclasses.fields(kind) if field.init]


def spelled(default):
    return "" if default in (dataclasses.MISSING, None, ()) else f"`{str(default).lower()}`"


def listed(names):
    return ", ".join(f"`{name}`" for name in names)


def contract_lines():
    composites = sorted(definition.op.name for definition in DECOMPOSITIONS)
    primitives = sorted(op.name for op in torch.TORCH.operations if op.name not in composites)
    paragraphs = [
        "A back end that takes `unspool compile MODEL --emit torch` meets only the ops below. "
        "`unspool-opt FILE --verify-torch` checks a module, and lists every op that breaks these rules.",
        "Every value is a tensor of known rank, whose sizes may be open, or else a size of type `index` or a condition "
        "of type `i1`. A region has one block.",
    ]
    rows = {
        "The `torch` dialect": f"They compute on tensors. {listed(op.name for op in contract.OTHER_SPELLINGS)} may "
        "not appear: `canonicalize` makes each a `torch.max_unpool`.",
        listed(contract.STRUCTURE): "They give functions, branches and loops.",
        listed(contract.ON_SIZES): "They compute and check sizes, and take only `index` and `i1` values.",
        listed(contract.ON_SHAPES): "They read a size, and change which sizes a type leaves open.",
    }
    kinds = [
        "A *composite* has a decomposition into other ops, so a back end may choose whether to take it whole. For "
        "example, `torch-decompose{legal=softmax,layer_norm}` leaves those two and replaces every other composite "
        f"that is not kept. The composites are {listed(composites)}.",
        "A *primitive* has no decomposition, so a back end must lower it itself. "
        f"The primitives are {listed(primitives)}.",
    ]
    yield from ("", "## The contract of the torch stage")
    for text in paragraphs:
        yield from ("", textwrap.fill(text, 120, break_on_hyphens=False))
    yield from ("", "| Ops | Use |", "|---|---|", *(f"| {ops} | {use} |" for ops, use in rows.items()))
    for text in kinds:
        yield from ("", textwrap.fill(text, 120, break_on_hyphens=False))


def op_lines():
    module = parse_mlir(EXAMPLES.read_text(), EXAMPLES.name)
    for dialect in ("torch", "kernel"):
        yield from ("", f"## The `{dialect}` dialect")
        for name, op in sorted(OPS.items()):
            if name.startswith(dialect):
                yield from ("", f"### {name}", "", textwrap.fill(meaning(op), 120), "", f"`{syntax(op)}`")
                yield from ("", "```mlir", example(op, module), "```")


def attribute_lines():
    for attribute in attributes.ATTRIBUTES:
        yield from ("", f"### #{attribute.name}", "", meaning(attribute.decision), "")
        yield from ("| Field | Type | Default | Meaning |", "|---|---|---|---|")
        for field, note in described_fields(attribute.decision):
            kind = re.sub(r"tuple\[(.*), \.\.\.\]", r"[\1, ...]", field.type.removesuffix(" | None"))
            kind = re.sub(r"tuple\[(.*?), \.\.\.\]", r"[\1, ...]", kind)
            yield f"| `{field.name}` | `{kind}` | {spelled(field.default)} | {note} |"


def pass_lines():
    yield from ("", "## Passes", "", "| Pass | Options | Does |", "|---|---|---|")
    for name, load in PASSES.items():
        options = []
        for field, _ in described_fields(load()):
            placeholder = "NAME,..." if "tuple" in field.type else "NAME"
            options.append(f"`{field.name}={spelled(field.default).strip('`') or placeholder}`")
        yield f"| `{name}` | {', '.join(options)} | {meaning(load())} |"


def generated():
    lines = [*contract_lines(), *op_lines(), *attribute_lines(), *pass_lines()]
    return PAGE.read_text().partition(MARKER)[0] + MARKER + "\n".join(lines) + "\n"


def test_the_page_is_current():
    assert PAGE.read_text() == generated(), f"run `python {__file__}`"


@pytest.mark.parametrize("name", PASSES)
def test_a_pass_explains_each_option(name):
    kind = PASSES[name]()
    assert [field.name for field, _ in described_fields(kind) if f"`{field.name}`" not in meaning(kind)] == []


if __name__ == "__main__":
    PAGE.write_text(generated())
