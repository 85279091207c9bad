"""Ops that look inside strings."""

from __future__ import annotations

from collections.abc import Sequence

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import BOOL, INT32, INT64, UINT32
from unspool.dialects.core.errors import Invalid, printable, quoted, validate
from unspool.dialects.torch import Tensor
from unspool.passes.onnx_to_torch import contrib
from unspool.passes.onnx_to_torch.registry import Node, lowers
from unspool.passes.onnx_to_torch.strings import in_python


def _validate_pattern(pattern: str) -> None:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(pattern, options)
    except re2.error as error:
        reason = printable(error.args[0].decode(errors="replace"))
        raise Invalid(f"{quoted(str(pattern))} is no pattern of RE2: {reason}") from None


@lowers("StringConcat")
def string_concat(a: Tensor, b: Tensor) -> list[Tensor]:
    shape = torch.broadcast_shapes(a.shape, b.shape)
    return in_python("concat", [a.expand(*shape), b.expand(*shape)], (INT64, shape))


@lowers("StringSplit")
def string_split(x: Tensor, *, delimiter: str = "", maxsplit: int = -1) -> list[Tensor]:
    return in_python("split", [x], (INT64, (*x.shape, None)), (INT64, x.shape), delimiter=delimiter, most=maxsplit)


@lowers("RegexFullMatch")
def regex_full_match(x: Tensor, *, pattern: str = "") -> list[Tensor]:
    _validate_pattern(pattern)
    return in_python("full_match", [x], (BOOL, x.shape), pattern=pattern)


@lowers("StringNormalizer")
def string_normalizer(
    x: Tensor, *, case_change_action: str, is_case_sensitive: int, stopwords: Sequence[str] = (), locale: str = ""
) -> Tensor:
    """Letters change case as Unicode has it, whatever the locale."""
    validate(case_change_action in ("LOWER", "UPPER", "NONE"), f"{quoted(case_change_action)} is no case_change_action")
    validate(x.rank in (1, 2), "expected a vector, or a matrix of one row")
    torch.check(dims.equal(dims.product(x.shape[:-1]), 1), "expected a vector, or a matrix of one row")
    y = x.reshape(x.size)
    if stopwords:
        (y,) = in_python("drop", [y], (INT64, [None]), words=stopwords, ignore_case=not is_case_sensitive)
    if case_change_action != "NONE":
        (y,) = in_python(case_change_action.lower(), [y], (INT64, y.shape))
    return y.reshape(*[1] * (x.rank - 1), y.size)


@contrib.lowers("Tokenizer")
def tokenizer(
    x: Tensor,
    *,
    mark: int = 0,
    mincharnum: int = 1,
    pad_value: str = "",
    separators: Sequence[str] = (),
    tokenexp: str = "",
) -> list[Tensor]:
    validate(separators or tokenexp, "expected separators or tokenexp")
    for pattern in separators or [tokenexp]:
        _validate_pattern(pattern)
    how = {"separators": separators} if separators else {"pattern": tokenexp}
    return in_python("tokenize", [x], (INT64, (*x.shape, None)), mark=mark, shortest=mincharnum, pad=pad_value, **how)


@contrib.lowers("MurmurHash3")
def murmur_hash(x: Tensor, *, seed: int = 0, positive: int = 1, node: Node) -> Tensor:
    (y,) = in_python("murmur_hash", [x], (UINT32, x.shape), seed=seed, of_strings=node.reads_strings())
    return y if positive else torch.bitcast(y, INT32)
