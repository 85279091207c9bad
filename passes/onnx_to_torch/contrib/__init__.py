"""The ops that ONNX Runtime's optimisers and quantisers write.

ONNX has no schemas for them. So their lowerings have the defaults, and the types of their attributes are checked here.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Mapping
from typing import TypeVar

from unspool.dialects.core.errors import quoted, require, validate
from unspool.passes.onnx_to_torch import registry

_Function = TypeVar("_Function", bound=Callable[..., object])

DOMAIN = "com.microsoft"
SLIDING = ("auto_pad", "strides", "pads", "dilations")
_NAMES = {
    "a float": "alpha beta epsilon scale softcap clip mask_filter_value qk_norm_epsilon activation_gamma",
    "a string": "activation auto_pad direction metric k_quant_type v_quant_type pad_value tokenexp",
    "a list of integers": "kernel_shape strides pads dilations qkv_hidden_sizes",
    "a list of floats": "activation_params",
    "a list of strings": "activations separators",
    "a float or a list of floats": "activation_alpha activation_beta",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
"""An attribute has one type in all of these ops. Any other is an integer."""
_NOUNS = {int: "integer", float: "float", str: "string"}


def _is_of_kind(value: object, kind: str) -> bool:
    if isinstance(value, tuple):
        return "list" in kind and all(f"list of {_NOUNS.get(type(entry))}s" in kind for entry in value)
    return kind.startswith((f"a {_NOUNS.get(type(value))}", f"an {_NOUNS.get(type(value))}"))


def lowers(*op_types: str, domain: str = DOMAIN) -> Callable[[_Function], _Function]:
    """As `registry.lowers`."""

    def register(function: _Function) -> _Function:
        @functools.wraps(function)
        def checked(*inputs: object, **attributes: object) -> object:
            for name, value in attributes.items():
                kind = _KINDS.get(name, "an integer")
                is_given = value is not None and name != "node"
                validate(not is_given or _is_of_kind(value, kind), f"attribute {quoted(name)} must be {kind}")
            return function(*inputs, **attributes)

        registry.lowers(*op_types, domain=domain)(checked)
        return function

    return register


def require_only(attributes: Mapping[str, object], known: Collection[str]) -> None:
    """For a lowering that hands its attributes on."""
    unknown = sorted(attributes.keys() - set(known))
    require(not unknown, f"the attributes {unknown} are not supported")
