"""Cuts a failing graph down, and prints it."""

from dataclasses import replace

import onnx

_MOST_TRIALS = 40
_LONGEST_PRINTED = 12


def _smaller(case):
    nodes = case.live_nodes()
    for name in (name for node in nodes for name in node.output):
        if [name] != case.outputs:
            yield f"only {name}", replace(case, outputs=[name])
    for name in case.outputs if len(case.outputs) > 2 else ():
        yield f"not {name}", replace(case, outputs=[other for other in case.outputs if other != name])
    for node in reversed(nodes):
        if not set(node.output) & set(case.outputs):
            # What the node made becomes an input, with the values that it had.
            yield f"cut {node.output}", replace(case, nodes=[other for other in nodes if other is not node])
    for run in range(case.runs) if case.runs > 1 else ():
        values = {name: replace(v, arrays=[v.arrays[run]], unnamed=frozenset()) for name, v in case.values.items()}
        yield f"run {run}", replace(case, runs=1, values=values)


def shrink(case, fails):
    """A case with fewer outputs, nodes and runs for which `fails` still holds."""
    tried = set()
    while len(tried) < _MOST_TRIALS:
        untried = ((step, smaller) for step, smaller in _smaller(case) if step not in tried)
        step, smaller = next(untried, (None, None))
        if step is None:
            break
        tried.add(step)
        if fails(smaller):
            case = smaller
    return case


def printed(case):
    """ONNX's text syntax, without the numbers of large constants."""
    model = case.model()
    for tensor in model.graph.initializer:
        array = onnx.numpy_helper.to_array(tensor)
        if array.size > _LONGEST_PRINTED:
            tensor.ClearField("raw_data")
    return onnx.printer.to_text(model)
