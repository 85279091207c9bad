"""Give a module of the `linalg` stage a `main` that calls it and prints the results, as mlir-runner needs.

python examples/add_main.py model.mlir input.npy ... > program.mlir
"""

import sys
from pathlib import Path

import numpy as np
from xdsl.dialects import func

import unspool


def main_function(callee: func.FuncOp, arrays: list[np.ndarray]) -> list[str]:
    inputs, outputs = callee.function_type.inputs.data, callee.function_type.outputs.data
    printed = {str(output.element_type) for output in outputs}
    lines = [f"func.func private @printMemref{element.upper()}(tensor<*x{element}>)" for element in sorted(printed)]
    lines.append("func.func @main() {")
    for n, (array, declared) in enumerate(zip(arrays, inputs, strict=True)):
        exact = f"tensor<{''.join(f'{size}x' for size in array.shape)}{declared.element_type}>"
        lines.append(f'%array{n} = arith.constant dense<"0x{array.tobytes().hex()}"> : {exact}')
        lines.append(f"%input{n} = tensor.cast %array{n} : {exact} to {declared}")
    arguments = ", ".join(f"%input{n}" for n in range(len(inputs)))
    lines.append(f"%results:{len(outputs)} = func.call @{callee.sym_name.data}({arguments}) : {callee.function_type}")
    for n, output in enumerate(outputs):
        unranked = f"tensor<*x{output.element_type}>"
        lines.append(f"%output{n} = tensor.cast %results#{n} : {output} to {unranked}")
        lines.append(f"func.call @printMemref{str(output.element_type).upper()}(%output{n}) : ({unranked}) -> ()")
    return [*lines, "func.return", "}"]


if __name__ == "__main__":
    path, *files = sys.argv[1:]
    callee = next(op for op in unspool.lower(path).ops if isinstance(op, func.FuncOp))
    lines = Path(path).read_text("utf-8").splitlines()
    inside = 1 + next(number for number, line in enumerate(lines) if "module" in line)
    print(*lines[:inside], *main_function(callee, [np.load(file) for file in files]), *lines[inside:], sep="\n")
