"""An op of the source model that is kept whole."""

from __future__ import annotations

from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, TensorType
from xdsl.irdl import IRDLOperation, base, irdl_op_definition, traits_def, var_operand_def, var_result_def
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from unspool.dialects.core.kept import KEPT, kept_name


@irdl_op_definition
class ExternalOp(IRDLOperation):
    """A node that `keep` names. It becomes a call of a function that is declared with these attributes.

    After its tensors come the unknown sizes of its results. Without them, the function decides those sizes.
    """

    name = "torch.external"

    arguments = var_operand_def(base(TensorType) | base(IndexType))
    outputs = var_result_def(TensorType)

    traits = traits_def(Pure())
    assembly_format = "$arguments attr-dict `:` functional-type($arguments, $outputs)"

    def verify_(self) -> None:
        if kept_name(self) is None:
            raise VerifyException(f"expected the name that it is kept under, as {KEPT}")
        given = sum(isinstance(value.type, IndexType) for value in self.arguments)
        if given not in (0, sum(result.type.get_shape().count(DYNAMIC_INDEX) for result in self.outputs)):
            raise VerifyException("expected an index for each unknown size of its results, or none")
