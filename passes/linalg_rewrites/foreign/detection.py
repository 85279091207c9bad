"""Tells, in one quick walk, whether a module has anything for `expand-foreign-ops` to do."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    AnyFloat,
    ComplexType,
    IndexType,
    IntegerType,
    ModuleOp,
    TensorType,
    bf16,
    f16,
    f32,
    f64,
)
from xdsl.ir import Attribute, Operation, SSAValue

from unspool.dialects.core import signature
from unspool.dialects.core.errors import UnspoolError
from unspool.dialects.core.walking import all_ops, block_arguments

NUMBERS = (AnyFloat, IntegerType, IndexType, ComplexType)
HALF_FLOATS = (f16, bf16)
NATIVE = frozenset([*(IntegerType(bits) for bits in (1, 8, 16, 32, 64)), IndexType(), *HALF_FLOATS, f32, f64])
"""The element types of the `loops` stage."""

_DIALECTS = ("affine.", "complex.", "index.")
_OPS = frozenset(
    [
        *(f"arith.{name}" for name in ("index_castui", "scaling_extf", "scaling_truncf")),
        *(f"math.{name}" for name in ("clampf", "isfinite", "isinf", "isnan", "isnormal", "sincos")),
        *(f"memref.{name}" for name in ("alloca_scope", "assume_alignment", "rank")),
        *(f"scf.{name}" for name in ("forall", "index_switch", "reduce.return")),
        *(f"tensor.{name}" for name in ("bitcast", "gather", "generate", "rank", "scatter")),
        "ub.poison",
    ]
)
_NO_ARITHMETIC = ("arith.constant", "arith.select", "arith.bitcast", "arith.extf", "arith.truncf")


def element_of(found: Attribute) -> Attribute:
    """A complex number is an element, and no container of two."""
    return found if isinstance(found, ComplexType) else getattr(found, "element_type", found)


def values_of(op: Operation) -> list[SSAValue]:
    return [*op.operands, *op.results, *block_arguments(op)]


def is_arithmetic(name: str) -> bool:
    """Whether an op of this name computes with numbers, rather than moves or converts them."""
    is_scalar = name.startswith(("arith.", "math.")) and name not in _NO_ARITHMETIC
    return is_scalar or name in ("vector.fma", "vector.reduction")


def is_elementwise_on_tensors(op: Operation) -> bool:
    is_scalar = op.name.startswith(("arith.", "math.")) and op.name != "arith.constant"
    return is_scalar and isinstance(op.results[0].type, TensorType)


def rounds_otherwise(op: Operation) -> bool:
    """Whether the op has a rounding mode other than the first: to the nearest, with ties to even."""
    mode = op.properties.get("roundingmode")
    return mode is not None and mode.value.data != 0  # type: ignore[attr-defined]


def model_of(module: ModuleOp) -> func.FuncOp | None:
    try:
        return signature.main_function(module)
    except UnspoolError:
        return None


def _elements(types: Iterable[Attribute]) -> set[Attribute]:
    # To hash an attribute takes long, and most values share their type with others.
    distinct = {id(found): found for found in types}
    return set(map(element_of, distinct.values()))


def has_foreign_parts(module: ModuleOp) -> bool:
    main = model_of(module)
    if main and any(isinstance(port, NUMBERS) for port in (*main.function_type.inputs, *main.function_type.outputs)):
        return True
    ops = all_ops(module)
    names = {op.name for op in ops}
    if not names.isdisjoint(_OPS) or any(name.startswith(_DIALECTS) for name in names):
        return True
    regions = [region for op in ops for region in op.regions if region.first_block]
    if any(region.first_block is not region.last_block for region in regions):
        return True

    types = [value.type for op in ops for value in op.results]
    types += [value.type for region in regions for value in region.block.args]
    elements = _elements(types)
    if any(isinstance(element, NUMBERS) for element in elements - NATIVE):
        return True
    on_numbers = {
        name for name in names if name.startswith(("arith.", "math.", "vector.")) and name != "arith.constant"
    }
    has_halves = not elements.isdisjoint(HALF_FLOATS)
    return any(_is_foreign_arithmetic(op, has_halves=has_halves) for op in ops if op.name in on_numbers)


def _is_foreign_arithmetic(op: Operation, *, has_halves: bool) -> bool:
    if is_elementwise_on_tensors(op) or rounds_otherwise(op):
        return True
    if not has_halves or not is_arithmetic(op.name):
        return False
    return any(element_of(value.type) in HALF_FLOATS for value in (op.operands[0], op.results[0]))
