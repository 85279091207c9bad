"""`emit_diagnostic` outside `unspool-opt`."""

import pytest

from unspool.dialects.core.errors import UnspoolError
from unspool.frontends.mlir.text import parse_mlir
from unspool.passes.rewriting.diagnostics import emit_diagnostic


@pytest.fixture
def op():
    return parse_mlir("\n%c = arith.constant 1 : i32", "a.mlir").body.block.first_op


def test_an_error_is_raised(op):
    with pytest.raises(UnspoolError, match=r"a\.mlir:2: too wide"):
        emit_diagnostic(op, "error", "too wide")


def test_a_warning_is_printed(op, capsys):
    emit_diagnostic(op, "warning", "too wide")
    assert capsys.readouterr().err == "a.mlir:2: warning: too wide\n"


def test_an_unknown_severity_is_refused(op):
    with pytest.raises(ValueError, match="one of error, warning, note, remark, not 'fatal'"):
        emit_diagnostic(op, "fatal", "too wide")
