"""ONNX Runtime as a back end, and forms of it that go wrong in one op."""

import os
import signal
import time

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

import unspool
from unspool.inspection.fuzzing.cases import reference_session


def right(model):
    session = reference_session(model)
    names = [port.name for port in model.graph.input]
    return lambda *arrays: session.run(None, dict(zip(names, arrays, strict=True)))


def has(model, op):
    return any(node.op_type == op for node in model.graph.node)


def with_offset(original, op, offset, types):
    """The model, in which `offset` is added to the first result of each `op`. `types` are those of the tensors."""
    model = ModelProto()
    model.CopyFrom(original)
    nodes = list(original.graph.node)
    model.graph.ClearField("node")
    model.graph.initializer.append(numpy_helper.from_array(np.float32(offset), "offset"))
    for node in nodes:
        model.graph.node.append(node)
        if node.op_type != op:
            continue
        name = node.output[0]
        model.graph.node[-1].output[0] = f"{name}_right"
        if types[name] == TensorProto.BOOL:
            model.graph.node.append(helper.make_node("Not", [f"{name}_right"], [name]))
            continue
        model.graph.node.extend(
            [
                helper.make_node("Cast", [f"{name}_right"], [f"{name}_float"], to=TensorProto.FLOAT),
                helper.make_node("Add", [f"{name}_float", "offset"], [f"{name}_wrong"]),
                helper.make_node("Cast", [f"{name}_wrong"], [name], to=types[name]),
            ]
        )
    return model


def sine_for_tanh(original):
    model = ModelProto()
    model.CopyFrom(original)
    for node in model.graph.node:
        if node.op_type == "Tanh":
            node.op_type = "Sin"
    return right(model)


def raising(model):
    return {}["Tanh"] if has(model, "Tanh") else right(model)


def crashing(model):
    if has(model, "Tanh"):
        os.kill(os.getpid(), signal.SIGSEGV)
    return right(model)


def hanging(model):
    if has(model, "Tanh"):
        time.sleep(1000)
    return right(model)


def failing_as_it_runs(model):
    def run(*arrays):
        raise unspool.UnspoolError("the device is gone")

    return run if has(model, "Tanh") else right(model)


def declining(model):
    unspool.require(not has(model, "Tanh"), "there is no table for Tanh")
    if has(model, "Exp"):
        raise unspool.UnspoolError("Exp is to come")
    return right(model)


def declining_as_it_runs(model):
    return lambda *arrays: unspool.require(False, "nothing is written yet")


def untidy(model):
    """It returns a lone output as it is, and overwrites its inputs."""

    def run(*arrays):
        results = [np.array(result) for result in right(model)(*arrays)]
        for array in arrays:
            array[...] = 0
        return results[0] if len(results) == 1 else tuple(results)

    return run


def one_step_off(model):
    """It flips the last bit of every byte that it returns."""
    return lambda *arrays: [y ^ 1 if y.dtype in (np.int8, np.uint8) else y for y in right(model)(*arrays)]


def forgetful(model):
    right(model)
