"""The `onnx` dialect: one op for each ONNX node, generated from ONNX's schemas and spelled as onnx-mlir spells it."""

from xdsl.ir import Dialect

from unspool.dialects.onnx.attributes import EmptyListAttr
from unspool.dialects.onnx.base import OnnxOp, opsets
from unspool.dialects.onnx.bookkeeping import BOOKKEEPING
from unspool.dialects.onnx.building import build, refresh_types
from unspool.dialects.onnx.constant import ConstantOp
from unspool.dialects.onnx.functions import function_body
from unspool.dialects.onnx.inference import infer_types
from unspool.dialects.onnx.ops import OPS, CustomOp
from unspool.dialects.onnx.structure import EntryPointOp, NoValueOp, ReturnOp, YieldOp
from unspool.dialects.onnx.tensors import StringsAttr
from unspool.dialects.onnx.types import MapType, OpaqueType, OptType, SeqType, SparseType, StringType, UnknownType
from unspool.dialects.onnx.versions import raise_opset
from unspool.dialects.onnx.writer import to_node

ONNX = Dialect(
    "onnx",
    [*OPS.values(), EntryPointOp, NoValueOp, ReturnOp, YieldOp],
    [EmptyListAttr, MapType, OpaqueType, OptType, SeqType, SparseType, StringsAttr, StringType, UnknownType],
)

__all__ = [
    "BOOKKEEPING",
    "ONNX",
    "ConstantOp",
    "CustomOp",
    "EntryPointOp",
    "MapType",
    "NoValueOp",
    "OnnxOp",
    "OpaqueType",
    "OptType",
    "ReturnOp",
    "SeqType",
    "SparseType",
    "StringType",
    "StringsAttr",
    "UnknownType",
    "YieldOp",
    "build",
    "function_body",
    "infer_types",
    "opsets",
    "raise_opset",
    "refresh_types",
    "to_node",
]
