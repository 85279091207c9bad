"""What `iree-compile --compile-to=input` prints: linalg on tensors, inside the calling convention of IREE's runtime.

That wrapper is a fixed handful of lines, which are rewritten where they stand, so that errors keep their line numbers.
"""

from __future__ import annotations

import re

from unspool.dialects.core.errors import UnspoolError

_VALUE = r"%[\w.$#-]+"
_TENSOR = r"tensor<[^\s{]*>"
_FUNCTION = re.compile(r"^  util\.func .*?^  }$", re.MULTILINE | re.DOTALL)
_HEADER = re.compile(r"  util\.func public @([\w.-]+)(?:\$async)?\((.*?)\) ->.*")
_IMPORT = re.compile(rf"hal\.tensor\.import (?:wait\({_VALUE}\) => )?({_VALUE}) .*-> ({_TENSOR}).*")
_SIZE = re.compile(rf"({_VALUE}) = hal\.buffer_view\.dim<({_VALUE}) : !hal\.buffer_view>\[(\d+)\] : index")
_BARRIER = re.compile(rf"({_VALUE})(?::\d+)? = hal\.tensor\.barrier join\((.*?) : .*")
_EXPORT = re.compile(rf'({_VALUE}) = hal\.tensor\.export ({_VALUE}) (?:"[^"]*" )?: ({_TENSOR}).*')
_RETURN = re.compile(r"util\.return (.*) : .*")


def unwrapped(text: str) -> str:
    """`text` with plain functions on tensors. Any other text stays as it is."""
    return _FUNCTION.sub(lambda found: _function(found[0]), text) if "\n  util.func " in text else text


def _function(text: str) -> str:
    if "!hal.buffer_view" not in text:
        return re.sub(r"\butil\.(?=func|call|return)", "func.", text)
    if "hal.fence.await" in text:
        return "\n" * text.count("\n")  # It only calls the function that does the work, and waits.
    try:
        return _on_tensors(text)
    except (KeyError, IndexError, TypeError):
        raise UnspoolError("the arguments and results of IREE's function are not all tensors that it uses") from None


def _on_tensors(text: str) -> str:
    header, _, body = text.partition("\n")
    name, listed = _HEADER.findall(header)[0]
    types = dict(_IMPORT.findall(body))
    arguments = [f"{value}: {types[value]}" for value in re.findall(rf"({_VALUE}): !hal\.buffer_view", listed)]

    joined: dict[str, str] = {}
    for barrier, values in _BARRIER.findall(body):
        joined |= {f"{barrier}#{position}": value for position, value in enumerate(values.split(", "))}
        joined[barrier] = joined[f"{barrier}#0"]
    body = re.sub(_VALUE, lambda value: joined.get(value[0], value[0]), _BARRIER.sub("", body))
    exported = {view: (value, of_type) for view, value, of_type in _EXPORT.findall(body)}
    results, result_types = map(", ".join, zip(*(exported[view] for view in _RETURN.findall(body)[0].split(", "))))

    def size(found: re.Match[str]) -> str:
        result, value, axis = found.groups()
        index = f"%axis.{result[1:]}"
        return f"{index} = arith.constant {axis} : index {result} = tensor.dim {value}, {index} : {types[value]}"

    body = _SIZE.sub(size, _IMPORT.sub(r"tensor.cast \1 : \2 to \2", body))
    body = _EXPORT.sub("", body)
    body = _RETURN.sub(f"func.return {results} : {result_types}", body)
    return f"  func.func @{name}({', '.join(arguments)}) -> ({result_types}) {{\n{body}"
