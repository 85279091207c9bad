"""ONNX's node tests through StableHLO and TOSA.

    python test/conformance/exit_nodes.py stablehlo|tosa

It runs them all, prints each wrong result, and writes the list of refusals. Those with strings, sequences or optionals
among their inputs and outputs are left out.
"""

import re
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import unspool
from support.conformance import INEXACT, as_value, assert_matches, exact_inverse_transform, node_tests
from support.exits import ALL_EXTENSIONS, TYPES_OF_TOSA, fits_tosa, through
from unspool.dialects.core.errors import ValuesNeeded
from unspool.passes.exits.building import DEPENDS_ON_DATA

TOO_WIDE = "its data do not fit in 32 bits"
_OUT_OF_SCOPE = {"stablehlo": (DEPENDS_ON_DATA,), "tosa": (DEPENDS_ON_DATA, TOO_WIDE)}


def _arrays(case):
    inputs, outputs = case.data_sets[0]
    return as_value(list(inputs)), as_value(list(outputs))


def cases():
    def has_numbers_only(case):
        ports = (*case.model.graph.input, *case.model.graph.output)
        are_tensors = all(port.type.HasField("tensor_type") for port in ports)
        return are_tensors and all(x.dtype.kind not in "OSU" for side in _arrays(case) for x in side)

    return [case for case in node_tests().values() if has_numbers_only(case)]


def _run(way, case, inputs):
    """Where a size depends on an input such as a list of sizes, that is fixed, as `--value` would do it."""
    feed = dict(zip((port.name for port in case.model.graph.input), inputs))
    parameters = {
        name
        for at, (name, x) in enumerate(feed.items())
        if x.ndim == 0 or (x.ndim == 1 and (at or x.dtype == np.int64))
    }
    values = {}
    while True:
        options = {"values": values}
        if way == "tosa":
            options |= {"extensions": ALL_EXTENSIONS[way], "shapes": {name: x.shape for name, x in feed.items()}}
        try:
            return through(way, case.model, **options)(*inputs)
        except ValuesNeeded as needed:
            more = set(needed.inputs)
        except unspool.UnspoolError as error:
            more = parameters if DEPENDS_ON_DATA in str(error) or "empty tensors" in str(error) else set()
            if more <= values.keys():
                raise
        values |= {name: feed[name] for name in more}


def reason_of(error):
    """The first one, without the node."""
    lines = str(error).splitlines()
    return lines[min(1, len(lines) - 1)].rpartition(": ")[2]


def refusal(way, case):
    """Why the test is refused, or None if it passes. Anything else raises."""
    inputs, expected = _arrays(case)
    if case.name in INEXACT:
        expected = [exact_inverse_transform(inputs[0], expected[0])]
    if way == "tosa" and not all(map(fits_tosa, [*inputs, *expected])):
        return TOO_WIDE
    try:
        outputs = _run(way, case, inputs)
    except unspool.UnspoolError as error:
        return reason_of(error)
    assert_matches(outputs, expected, case.rtol, case.atol)
    return None


def list_of(way):
    return Path(__file__).with_name(f"refused_by_{way}.txt")


def known_refusals(way):
    groups = re.findall(r"^\[(.*)\]\n([^\[]*)", list_of(way).read_text(), re.MULTILINE)
    return {name: reason for reason, names in groups for name in names.split()}


def in_scope(way):
    """The tests whose sizes do not depend on data. For TOSA, only those of types that it has or that are narrowed."""
    refused = known_refusals(way)

    def counts(case):
        has_types = all(x.dtype.name in TYPES_OF_TOSA for side in _arrays(case) for x in side)
        is_excused = any(excuse in refused.get(case.name, "") for excuse in _OUT_OF_SCOPE[way])
        return not is_excused and (has_types or way != "tosa")

    return list(filter(counts, cases()))


def main(way):
    refused = {}
    for case in cases():
        try:
            if reason := refusal(way, case):
                refused.setdefault(reason, []).append(case.name)
        except Exception as error:
            print(f"{case.name}: {type(error).__name__}: {' '.join(str(error).split())[:400]}", flush=True)
    groups = (f"[{reason}]\n" + "".join(f"{name}\n" for name in names) for reason, names in sorted(refused.items()))
    list_of(way).write_text(f"# Written by `python test/conformance/exit_nodes.py {way}`.\n" + "".join(groups))


if __name__ == "__main__":
    main(sys.argv[1])
