"""Any model as a function that JAX can call and `jit`, on whichever device JAX has."""

import dataclasses
import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxlib.mlir.dialects import stablehlo

import unspool


def jax_function(source: object) -> Callable[..., list[jax.Array]]:
    """It is lowered once for each combination of shapes, as a function under `jax.jit` is traced."""
    names = [port.data["onnx.name"].data for port in unspool.lower(source, "torch").ops.first.arg_attrs]

    @functools.cache
    def exported(*inputs: jax.ShapeDtypeStruct) -> jax.export.Exported:
        shapes = {name: x.shape for name, x in zip(names, inputs, strict=True)}
        module = unspool.lower(source, "stablehlo", shapes=shapes)
        results = unspool.read(module.ops.first.body.block.last_op).inputs

        # JAX exports a function of the same signature, and the model takes the place of its body.
        def blank(*arrays: jax.Array) -> list[jax.Array]:
            return [jnp.zeros(y.shape, y.dtype) for y in results]

        shell = jax.export.export(jax.jit(blank, keep_unused=True))(*inputs)
        body = stablehlo.serialize_portable_artifact_str(unspool.print_mlir(module), stablehlo.get_current_version())
        return dataclasses.replace(shell, mlir_module_serialized=body)

    return lambda *arrays: exported(*(jax.ShapeDtypeStruct(x.shape, x.dtype) for x in arrays)).call(*arrays)
