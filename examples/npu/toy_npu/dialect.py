"""The NPU's instructions. Each may clamp its result between `low` and `high`."""

from xdsl.dialects.builtin import DenseArrayBase, FloatAttr, IntegerAttr, TensorType
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, opt_prop_def, prop_def, result_def, traits_def
from xdsl.traits import Pure


class Instruction(IRDLOperation):
    x = operand_def(TensorType)
    y = result_def(TensorType)
    low = opt_prop_def(FloatAttr)
    high = opt_prop_def(FloatAttr)
    traits = traits_def(Pure())


class Convolution(Instruction):
    """Of [N, C, H, W] with [F, C / groups, h, w]. The pads are the top, left, bottom and right ones."""

    strides = prop_def(DenseArrayBase)
    pads = prop_def(DenseArrayBase)
    groups = prop_def(IntegerAttr)


@irdl_op_definition
class ConvOp(Convolution):
    name = "npu.conv"

    weight = operand_def(TensorType)
    bias = operand_def(TensorType)


@irdl_op_definition
class ByteConvOp(Convolution):
    """The sums of `(x - x_zero) * weight` and the bias, times `scales`, rounded, plus `y_zero`."""

    name = "npu.byte_conv"

    weight = operand_def(TensorType)
    bias = operand_def(TensorType)
    scales = operand_def(TensorType)
    x_zero = operand_def(TensorType)
    y_zero = operand_def(TensorType)


@irdl_op_definition
class DenseOp(Instruction):
    """`x @ weight + bias`."""

    name = "npu.dense"

    weight = operand_def(TensorType)
    bias = operand_def(TensorType)


@irdl_op_definition
class AddOp(Instruction):
    name = "npu.add"

    other = operand_def(TensorType)


@irdl_op_definition
class CopyOp(Instruction):
    """It does nothing but clamp."""

    name = "npu.copy"


NPU = Dialect("npu", [AddOp, ByteConvOp, ConvOp, CopyOp, DenseOp])
