"""PyTorch's own samples of its operators and modules, with eager PyTorch as the judge.

    python test/conformance/pytorch_samples.py RESULTS.jsonl [NAME ...] [--way stablehlo|tosa]

It runs every entry that the file does not have yet, or those that are named, and writes docs/pytorch-ops.md. With
`--way`, the samples go through that exit, and it writes the list of those entries that are refused.
"""

import argparse
import copy
import importlib
import json
import logging
import multiprocessing
import multiprocessing.connection
import re
import sys
import warnings
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.utils import _pytree as pytree

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import unspool
from support.exits import ALL_EXTENSIONS, TYPES_OF_TOSA, fits_tosa, through
from unspool.dialects.core import signature
from unspool.frontends.torch.tensors import as_array
from unspool.inspection.tolerance import difference

PAGE = Path(__file__).resolve().parents[2] / "docs" / "pytorch-ops.md"
MARKER = "<!-- The rest is written by `python test/conformance/pytorch_samples.py RESULTS.jsonl`. -->\n"
DTYPES = (torch.float32, torch.int64, torch.bool)
BATCH = 60
"""Samples in one program. Exporting and decomposing cost more for a program than for a node."""
UNDEFINED = re.compile(r"(new_)?empty|resize_|jiterator|bmm\.triton")
"""Their results are uninitialised memory, or they are for GPUs."""
SET_ASIDE = re.compile(
    r"sparse|svd|eig|qr|(^|\.)lu|ldl|cholesky(_ex)?$|lstsq|pinv|matrix_rank|householder|pca|\.cond$|norm\.nuc"
)
"""Sparse tensors, and matrix factorisations."""
ANY_OF_EQUALS = re.compile(r"topk|kthvalue|(nan)?median|mode|sort")
"""Which of several equal elements they give the index of is not defined, unless the sort is stable."""


class Case(NamedTuple):
    function: object
    arguments: object
    expected: list


@cache
def entries():
    """A function for each name, which gives the callables and the arguments of its samples in one type."""
    from torch.testing._internal.common_methods_invocations import op_db
    from torch.testing._internal.common_modules import module_db

    def of_operator(info):
        def samples(dtype):
            given = info.sample_inputs("cpu", dtype) if dtype in info.supported_dtypes("cpu") else ()
            return [(info.op, ((sample.input, *sample.args), sample.kwargs)) for sample in given]

        return samples

    def of_module(info):
        def samples(dtype):
            if dtype not in info.dtypes or info.is_lazy:
                return []
            given = info.module_inputs_func(info, device="cpu", dtype=dtype, requires_grad=False, training=False)
            made = (
                (info.module_cls(*s.constructor_input.args, **s.constructor_input.kwargs), s.forward_input)
                for s in given
                if s.forward_input
            )
            return [(module.to(dtype).eval(), (call.args, call.kwargs)) for module, call in made]

        return samples

    operators = {info.full_name: of_operator(info) for info in op_db if not UNDEFINED.match(info.full_name)}
    return operators | {f"torch.{info.name}": of_module(info) for info in module_db}


def is_module(name):
    return name.startswith("torch.nn.")


def leaves(results):
    return [x for x in pytree.tree_leaves(results) if x is not None]


def copied(arguments):
    return pytree.tree_map_only(torch.Tensor, lambda x: copy.deepcopy(x.detach()), arguments)


def as_numpy(x):
    return as_array(x).copy() if isinstance(x, torch.Tensor) else np.asarray(x)


def eager(function, arguments, seed=0):
    torch.manual_seed(seed)
    positional, keywords = copied(arguments)
    return [as_numpy(x) for x in leaves(function(*positional, **keywords))]


def deterministic(samples):
    for function, arguments in samples:
        try:
            first, second = (eager(function, arguments, seed) for seed in (0, 1))
        except Exception:
            continue
        if first and all(a.tobytes() == b.tobytes() for a, b in zip(first, second)):
            yield Case(function, arguments, first)


class Together(torch.nn.Module):
    def __init__(self, cases):
        super().__init__()
        self.cases = cases
        self.inner = torch.nn.ModuleList(case.function for case in cases if isinstance(case.function, torch.nn.Module))
        self.tensors = [x for case in cases for x in leaves(copied(case.arguments)) if isinstance(x, torch.Tensor)]

    def forward(self, *tensors):
        given = iter(tensors)
        results = []
        for case in self.cases:
            positional, keywords = pytree.tree_map_only(torch.Tensor, lambda _: next(given), case.arguments)
            results += leaves(case.function(*positional, **keywords))
        return results


def exported(cases):
    """The program and its inputs, or None if PyTorch cannot export it."""
    module = Together(cases)
    tensors = module.__dict__.pop("tensors")
    arrays = list(map(as_numpy, tensors))
    try:
        return torch.export.export(module, tuple(tensors)), arrays
    except Exception:
        return None


def is_faithful(case):
    """Whether PyTorch itself gets the eager results from its export. Not if the export draws random numbers."""
    try:
        program, _ = exported([case])
        state = torch.get_rng_state()
        found = map(as_numpy, program.module()(*Together([case]).tensors))
        if not torch.equal(state, torch.get_rng_state()):
            return False
        return not any(difference(x, wanted, absolute=1e-5) for x, wanted in zip(found, case.expected, strict=True))
    except Exception:
        return False


def how_wrong(name, case, found):
    def differences(expected):
        return [difference(x, wanted, absolute=1e-5) for x, wanted in zip(found, expected, strict=True)]

    hows = differences(case.expected)
    if ANY_OF_EQUALS.fullmatch(name) and len(found) == 2 and hows[1] and not case.arguments[1].get("stable"):
        source = case.arguments[0][0].numpy()
        names_equals = found[1].shape == found[0].shape and any(
            difference(np.take_along_axis(source, places, axis).reshape(found[0].shape), found[0]) is None
            for axis in range(source.ndim)
            for places in [found[1] if found[1].ndim == source.ndim else np.expand_dims(found[1], axis)]
            if np.delete(places.shape, axis).tolist() == np.delete(source.shape, axis).tolist()
            and places.max() < source.shape[axis]
        )
        hows[1] = None if names_equals else hows[1]
    if name == "argsort" and hows[0]:
        # Unless it is asked to be stable, any order of equal elements is right, and the stable one is among them.
        (source, *others), keywords = case.arguments
        keywords = dict(zip(("dim", "descending"), others)) | keywords | {"stable": True}
        hows = differences(eager(case.function, ((source,), keywords)))
    if any(hows) and (exact := in_double(case)):
        # Where float32 PyTorch has lost digits, its own float64 result is the judge.
        hows = [how and other for how, other in zip(hows, differences(exact))]
    return next(filter(None, hows), None)


def in_double(case):
    widened = pytree.tree_map_only(torch.Tensor, lambda x: x.double() if x.is_floating_point() else x, case.arguments)
    function = copy.deepcopy(case.function).double() if isinstance(case.function, torch.nn.Module) else case.function
    try:
        return [x.astype(like.dtype) for x, like in zip(eager(function, widened), case.expected, strict=True)]
    except Exception:
        return None


def outputs_of(program, arrays, way):
    if way is None:
        return unspool.compile(program, threads=1, cache=False)(*arrays)
    # As at every stage, a complex port has pairs of reals along one more axis.
    module = unspool.import_torch(program)
    reals = [np.stack([x.real, x.imag], -1) if x.dtype.kind == "c" else x for x in arrays]
    results = through(way, module, extensions=ALL_EXTENSIONS[way])(*reals)
    ports = signature.outputs(signature.main_function(module))
    return [y[..., 0] + y[..., 1] * 1j if signature.PART in port.attributes else y for y, port in zip(results, ports)]


def verdicts(name, cases, way):
    """For each case: "passed", "not exported", "refused" or "wrong", with a reason."""

    def by_halves(verdict, reason):
        if len(cases) == 1:
            return [(verdict, reason)]
        return [*verdicts(name, cases[: len(cases) // 2], way), *verdicts(name, cases[len(cases) // 2 :], way)]

    if (made := exported(cases)) is None:
        return by_halves("not exported", "")
    program, arrays = made
    try:
        outputs = iter(outputs_of(program, arrays, way))
    except unspool.UnspoolError as error:
        lines = str(error).splitlines()
        reason = re.sub(r"node '.*?' \((.*?)\)( at \S+)?:", r"\1:", lines[min(1, len(lines) - 1)].strip())
        is_refused_for_all = len(lines) - 1 >= len(cases) and all("not supported" in line for line in lines[1:])
        return [("refused", reason)] * len(cases) if is_refused_for_all else by_halves("refused", reason)
    hows = [how_wrong(name, case, [next(outputs) for _ in case.expected]) for case in cases]
    return [("wrong", f"{how}; for {described(case)}") if how else ("passed", "") for case, how in zip(cases, hows)]


def has_types_of_tosa(case):
    """Nor has it empty tensors."""
    arrays = [as_numpy(x) for x in leaves(case.arguments) if isinstance(x, torch.Tensor)] + case.expected
    return all(x.size and x.dtype.name in TYPES_OF_TOSA and fits_tosa(x) for x in arrays)


def described(case):
    shown = pytree.tree_map_only(torch.Tensor, lambda x: f"{x.dtype}{list(x.shape)}", case.arguments)
    return f"{case.function if isinstance(case.function, torch.nn.Module) else ''}{shown}"[:300]


def run(name, most=None, way=None):
    """The count of each verdict, and the reasons. `most` limits the samples of each type to so many, evenly spread."""
    cases = []
    most = 2 if SET_ASIDE.search(name) else most
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        for dtype in DTYPES:
            torch.manual_seed(0)
            samples = entries()[name](dtype)
            chosen = np.unique(np.linspace(0, len(samples) - 1, min(most or len(samples), len(samples))).astype(int))
            cases += deterministic(samples[at] for at in chosen)
        if way == "tosa":
            cases = list(filter(has_types_of_tosa, cases))
        found = [v for start in range(0, len(cases), BATCH) for v in verdicts(name, cases[start : start + BATCH], way)]
        found = [
            v if v[0] in ("passed", "not exported") or is_faithful(case) else ("not exported", "")
            for v, case in zip(found, cases)
        ]
    reasons = [f"{verdict}: {reason}" for verdict, reason in found if reason]
    return {
        "name": name,
        "counts": dict(Counter(verdict for verdict, _ in found)),
        "reasons": sorted(set(reasons))[::-1][:3],
    }


def outcome(result):
    """Of a whole entry, or None if PyTorch leaves nothing to judge."""
    counts = result["counts"]
    return next((verdict for verdict in ("wrong", "refused", "passed") if counts.get(verdict)), None)


def page(results):
    lines = []
    for title, wanted in (("Operators", False), ("Modules", True)):
        judged = [r for name, r in sorted(results.items()) if is_module(name) == wanted and outcome(r)]
        counted = [r for r in judged if wanted or not SET_ASIDE.search(r["name"])]
        passed = [r for r in counted if outcome(r) == "passed"]
        samples = sum(r["counts"]["passed"] for r in passed)
        lines += ["", f"## {title}", "", f"{len(passed)} of {len(counted)} pass, with {samples:,} samples.", ""]
        failing = [r for r in judged if outcome(r) != "passed"]
        lines += ["| Not all samples pass | Passed | Why |", "|---|---|---|"] * bool(failing)
        for r in failing:
            total = sum(count for verdict, count in r["counts"].items() if verdict != "not exported")
            aside = "" if r in counted else " (set aside)"
            lines.append(f"| `{r['name']}`{aside} | {r['counts'].get('passed', 0)} of {total} | {r['reasons'][0]} |")
        names = ", ".join(f"`{r['name']}`" for r in judged if outcome(r) == "passed")
        lines += [""] * bool(failing) + [f"These pass: {names}."]
    return PAGE.read_text().partition(MARKER)[0] + MARKER + "\n".join(lines) + "\n"


def list_of(way):
    return Path(__file__).with_name(f"pytorch_through_{way}.json")


def summary(results):
    """The entries that pass through an exit, and the reason for each that does not."""
    judged = {name: result for name, result in sorted(results.items()) if outcome(result)}
    return {name: result["reasons"][0] if result["reasons"] else "passed" for name, result in judged.items()}


def passing():
    """The entries of which every sample passes when it is compiled."""
    return re.findall(r"`([^`]+)`", "".join(re.findall("These pass: .*", PAGE.read_text())))


def record(name, most, path, way):
    try:
        result = run(name, most, way)
    except Exception as error:
        logging.getLogger(__name__).exception(name)
        result = {"name": name, "counts": {"wrong": 1}, "reasons": [f"wrong: a crash: {error!r}"[:300]]}
    with path.open("a") as file:
        print(json.dumps(result), file=file)


def read(path):
    return {(result := json.loads(line))["name"]: result for line in path.read_text().splitlines()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--most", type=int, help="samples of each type for one entry (default: all)")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--way", choices=list(ALL_EXTENSIONS))
    options = parser.parse_intermixed_args()
    options.results.touch()
    torch.set_num_threads(1)
    run("softmax", 1)  # Each entry gets a fork of this process, so that a crash stops only that one.
    if options.way:
        # What this loads is then loaded in each fork. XLA itself must not be started before one.
        unspool.lower(exported([Case(torch.relu, ((torch.ones(1),), {}), [])])[0], options.way)
        importlib.import_module("jax.extend")
    running = {}
    done = read(options.results)
    waiting = options.names or [name for name in (passing() if options.way else entries()) if name not in done]
    while waiting or running:
        while waiting and len(running) < options.jobs:
            name = waiting.pop(0)
            process = multiprocessing.get_context("fork").Process(
                target=record, args=(name, options.most, options.results, options.way), name=name
            )
            process.start()
            running[process.sentinel] = process
        for sentinel in multiprocessing.connection.wait(running):
            process = running.pop(sentinel)
            process.join()
            if process.exitcode:
                print(f"{process.name} ended with status {process.exitcode}")
    if options.way:
        list_of(options.way).write_text(json.dumps(summary(read(options.results)), indent=0) + "\n")
    else:
        PAGE.write_text(page(read(options.results)))


if __name__ == "__main__":
    main()
