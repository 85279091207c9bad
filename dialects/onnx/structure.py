"""The ops that are not nodes: omitted inputs, the ends of graphs, and onnx-mlir's entry point."""

from __future__ import annotations

from typing import Self

from xdsl.dialects import func
from xdsl.dialects.builtin import NoneType, SymbolRefAttr, UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import IRDLOperation, attr_def, irdl_op_definition, result_def, traits_def, var_operand_def
from xdsl.traits import HasParent, IsTerminator, Pure
from xdsl.utils.exceptions import VerifyException

from unspool.dialects.core.errors import Refusal
from unspool.dialects.onnx.types import NONE, constraint_name


class _WithoutProperties(IRDLOperation):
    @classmethod
    def create(cls, *, properties: object = (), **parts: object) -> Self:
        op = super().create(**parts)  # type: ignore[arg-type]
        op.attributes.update(properties)  # type: ignore[call-overload]
        return op


@irdl_op_definition
class NoValueOp(_WithoutProperties):
    """Keeps the place of an omitted input."""

    name = "onnx.NoValue"
    result = result_def(NoneType)
    traits = traits_def(Pure())

    def __init__(self) -> None:
        super().__init__(result_types=[NONE], attributes={"value": UnitAttr()})


@irdl_op_definition
class YieldOp(IRDLOperation):
    name = "onnx.Yield"
    arguments = var_operand_def()
    traits = traits_def(IsTerminator(), Pure())
    assembly_format = "attr-dict ($arguments^ `:` type($arguments))?"

    def __init__(self, *values: SSAValue | Operation) -> None:
        super().__init__(operands=[values])


@irdl_op_definition
class ReturnOp(IRDLOperation):
    """Unlike `func.return`, this may return shapes that are more or less exact than the signature's."""

    name = "onnx.Return"
    arguments = var_operand_def()
    traits = traits_def(IsTerminator(), HasParent(func.FuncOp))
    assembly_format = "attr-dict ($arguments^ `:` type($arguments))?"

    def __init__(self, *values: SSAValue | Operation) -> None:
        super().__init__(operands=[values])

    def verify_(self) -> None:
        function = self.parent_op()
        assert isinstance(function, func.FuncOp)
        declared = function.function_type.outputs.data
        if len(declared) != len(self.operands):
            raise VerifyException(f"the function has {len(declared)} results, not {len(self.operands)}")
        for actual, expected in zip(self.operand_types, declared):
            try:
                agree = actual == expected or len({constraint_name(actual), constraint_name(expected)} - {None}) < 2
            except Refusal:
                agree = False
            if not agree:
                raise VerifyException(f"cannot return {actual} as {expected}")


@irdl_op_definition
class EntryPointOp(_WithoutProperties):
    """Names the function that is the model."""

    name = "onnx.EntryPoint"
    func = attr_def(SymbolRefAttr)
