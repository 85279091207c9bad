"""The quick lexer and parser against xDSL's own: the same tokens, the same ops and the same errors."""

import random

import pytest
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRTokenKind

from unspool.dialects.repairs.lexer import QuickLexer
from unspool.dialects.repairs.quick_parser import QuickParser
from unspool.frontends.mlir.text import make_context

PIECES = [*'%^#!@"\\-><{}.:,x0179e+_$? \n\t/é²', "//", "0x", "tensor", '"a"', "\\0A", "\\C3\\A9", "...", "{-#", "#-}"]


def tokens(kind, text):
    lexer = kind(Input(text, "a.mlir"))
    found = []
    try:
        while (token := lexer.lex()).kind != MLIRTokenKind.EOF:
            found.append((token.kind, token.text, token.span.start, token.span.end))
    except ParseError as error:
        found.append((error.msg, error.span.start))
    return found


def test_random_text_has_the_same_tokens():
    draw = random.Random(0)
    for _ in range(5000):
        text = "".join(draw.choices(PIECES, k=8))
        assert tokens(QuickLexer, text) == tokens(MLIRLexer, text), text


def outcome(kind, text):
    context = make_context()
    context.allow_unregistered = True
    try:
        module = kind(context, text).parse_module()
    except ParseError as error:
        return error.msg, error.span.start
    return str(module), [str(op.location) for op in module.walk()]


TEXT = """
%a, %i = "t.a"() : () -> (f32, i1)
%b:2 = "t.b"(%a) {k = "}", l = 1} : (f32) -> (f32, f64)
%c:2 = "t.b"(%b#0) {k = "}", l = 2} : (f32) -> (f32, f64) loc("x)"("y"))
"t.c"() {k = 1} : () -> tensor<4xf32, "a>b"> loc("x)"("z"))
"t.c"() {k = 1} : () -> tensor<4xf32, "a>c"> loc(callsite("a" at "b"))
"t.c"() : () -> memref<4xf32, affine_map<(d) -> (d)>>
"t.c"() : () -> memref<4xf32, affine_map<(d) -> (d + 1)>>
"t.d"() {t = i1, u = i16, v = index, w = (i1) -> i1, x = (i1) -> i16} : () -> f8E5M2
%d = arith.addf %a, %a : f32
%e = arith.addf %d, %b#0 : f32
%f = arith.addf %d, %e fastmath<fast> {z = 0.0} : f32
%g = arith.addf %e, %d fastmath<fast> {z = -0.0} : f32
%h = arith.addf %b#1, %c#1 : f64
"t.r"() ({
  %inner = arith.negf %later : f32
}, {
  %inner = arith.negf %a : f32
}) : () -> ()
%later = arith.negf %a : f32
"""


def test_spellings_that_start_alike_stay_apart():
    expected = outcome(Parser, TEXT)
    assert "arith.addf" in expected[0]
    assert outcome(QuickParser, TEXT) == expected


@pytest.mark.parametrize(
    "line",
    [
        "%z = arith.addf %a, %i : f32",
        "%z = arith.addf %a, %b#2 : f32",
        "%z = arith.addf %a : f32",
        "%z = arith.negf %inner : f32",
        "%a = arith.negf %a : f32",
        '"t.c"() {k = 1, k = 1} : () -> ()',
        '"t.c"(%a %a) : (f32, f32) -> ()',
        '"t.c"() : () -> tensor<4xf32',
    ],
)
def test_errors_are_the_same(line):
    expected = outcome(Parser, TEXT + line)
    assert isinstance(expected[1], int)
    assert outcome(QuickParser, TEXT + line) == expected


def test_ops_do_not_share_their_dictionaries():
    text = "func.func @f(%a: f32) {\n" + "arith.negf %a {k} : f32\n" * 3 + "return }"
    first, second, third, _ = next(iter(QuickParser(make_context(), text).parse_module().ops)).body.ops
    first.attributes.clear()
    second.properties.clear()
    assert "k" in second.attributes
    assert "fastmath" in third.properties
