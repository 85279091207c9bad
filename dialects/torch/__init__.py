"""The `torch` dialect: a small set of ATen-like ops on builtin tensors, and a builder that reads like PyTorch.

Each op is a function here: `torch.add(a, b)`, or `a + b`, builds one with the current `TorchBuilder`.
"""

from xdsl.ir import Dialect

from unspool.dialects.torch.building import (
    SMALL_CONSTANT,
    Decompositions,
    Evaluator,
    TorchBuilder,
    Tracer,
    builder,
    fused_pointwise,
)
from unspool.dialects.torch.canonical import HasCanonicalForm
from unspool.dialects.torch.channels_last import CHANNELS_LAST, with_images_moved
from unspool.dialects.torch.composites import COORDINATES, attention, gelu, resize, rms_norm, rotary_embedding
from unspool.dialects.torch.context import DEFINITIONS, check, check_assumption, expect
from unspool.dialects.torch.contraction import conv_transpose, convolution, matmul
from unspool.dialects.torch.control import (
    Body,
    Branch,
    Step,
    appended,
    cond,
    enclosing_iterations,
    iteration,
    loop,
    overwritten,
    row,
    unrolled,
    value_with_shape,
)
from unspool.dialects.torch.definition import Definition, TorchOp, operation
from unspool.dialects.torch.external import ExternalOp
from unspool.dialects.torch.fused import axpy, linear, scaled_linear
from unspool.dialects.torch.literals import ConstantOp, FromSizesOp, ItemOp
from unspool.dialects.torch.movement import (
    arange,
    call_number,
    cat,
    constant_pad,
    entropy,
    expand,
    expect_sizes,
    flip,
    full,
    index,
    indexed_shape,
    permute,
    positions,
    reshape,
    same_size,
    slice,
    slice_scatter,
    stack,
    validate_axes,
)
from unspool.dialects.torch.ordered import cumulative, index_put, lexsort, nms_by_score, topk
from unspool.dialects.torch.pointwise import (
    POWERS_OF_TWO,
    abs,
    acos,
    acosh,
    add,
    asin,
    asinh,
    atan,
    atanh,
    bitcast,
    bitwise_and,
    bitwise_left_shift,
    bitwise_not,
    bitwise_or,
    bitwise_right_shift,
    bitwise_xor,
    broadcast_shapes,
    ceil,
    clamp,
    common_type,
    cos,
    cosh,
    div,
    eq,
    erf,
    exp,
    expm1,
    floor,
    fmod,
    le,
    leaky_relu,
    log,
    log1p,
    lt,
    maximum,
    minimum,
    mul,
    neg,
    pow,
    relu,
    round,
    sigmoid,
    sin,
    sinh,
    sqrt,
    sub,
    tan,
    tanh,
    to,
    where,
)
from unspool.dialects.torch.pooling import (
    avg_pool,
    max_pool,
    max_pool_with_indices,
    max_unpool,
    max_unpool1d,
    max_unpool2d,
    max_unpool3d,
    sum_pool,
    unify_unpool,
    unpooled_size,
    validate_window,
    window_count,
)
from unspool.dialects.torch.quantized import dequantize, quantize, quantized_conv, quantized_matmul
from unspool.dialects.torch.reduction import (
    amax,
    amin,
    aminmax,
    batch_norm,
    layer_norm,
    log_softmax,
    mean,
    prod,
    reduced_shape,
    softmax,
    sum,
)
from unspool.dialects.torch.rules import Arguments, Ints, Rule, Sizes
from unspool.dialects.torch.tensor import (
    MOST_SYMBOLIC_ELEMENTS,
    NotConstant,
    Operand,
    Tensor,
    as_tuple,
    constant,
    from_type,
    replaced,
    shape_of_type,
    sizes,
    type_of,
)
from unspool.dialects.torch.trees import forest

POINTWISE: frozenset[Rule] = frozenset(
    {gelu, axpy, *(found for found in DEFINITIONS.values() if found.rule.__module__ == to.rule.__module__)}
)
"""The ops that compute each element from those of the operands at the same place."""
TorchOp.traits.add_trait(HasCanonicalForm())

TORCH = Dialect("torch", [ConstantOp, ExternalOp, FromSizesOp, ItemOp, *(found.op for found in DEFINITIONS.values())])
