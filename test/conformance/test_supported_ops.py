"""The table in docs/supported-ops.md. Running this file as a script writes it."""

import importlib
import sys
from pathlib import Path

import onnx

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from conformance import exit_nodes

from unspool.passes.onnx_to_torch.registry import LOWERINGS, families

PAGE = Path(__file__).resolve().parents[2] / "docs" / "supported-ops.md"
MARKER = "<!-- The rest is written by `python test/conformance/test_supported_ops.py`. -->\n"


def how_lowered(schema):
    lowerings = LOWERINGS.get((schema.domain, schema.name), ())
    if (schema.domain, schema.name) == ("", "Constant") or any(x.since <= schema.since_version for x in lowerings):
        return "own"
    return "function body" if schema.has_function or schema.has_context_dependent_function else None


def passing_shares():
    """For each op that has node tests of its own: how many of them pass through each exit."""
    tests = {}
    for case in exit_nodes.cases():
        if len(nodes := case.model.graph.node) == 1 and "_expanded" not in case.name:
            tests.setdefault((nodes[0].domain, nodes[0].op_type), set()).add(case.name)
    refused = [exit_nodes.known_refusals(way).keys() for way in ("stablehlo", "tosa")]
    return {
        op: " | ".join(f"{len(names - others)} of {len(names)}" for others in refused) for op, names in tests.items()
    }


def generated():
    for family in families():
        importlib.import_module(family)
    shares = passing_shares()
    ops = {}
    for schema in sorted(onnx.defs.get_all_schemas_with_history(), key=lambda s: (s.domain, s.name, s.since_version)):
        ops.setdefault((schema.domain, schema.name), {})[schema.since_version] = how_lowered(schema)
    rows, refused = [], {}
    for (domain, name), versions in ops.items():
        if not any(versions.values()):
            refused.setdefault(domain, []).append(name)
            continue
        listed = ", ".join(str(version) if how else f"not {version}" for version, how in versions.items())
        ways = " or ".join(dict.fromkeys(filter(None, versions.values())))
        rows.append(f"| {f'{domain}.{name}'.lstrip('.')} | {listed} | {ways} | {shares.get((domain, name), '|')} |")
    foreign = [
        f"| {domain}.{name} | all | own | | |" for domain, name in sorted(LOWERINGS.keys() - ops.keys()) if domain
    ]
    standard = sum(not domain for domain, _ in ops)
    lines = [
        *("", "## Supported", "", f"{standard - len(refused[''])} of the {standard} standard ops compile.", ""),
        *("| Op | Versions | Lowering | StableHLO | TOSA |", "|---|---|---|---|---|", *rows, *foreign),
        *("", "## Refused", "", "| Domain | Ops |", "|---|---|"),
        *(f"| {domain or 'standard'} | {', '.join(names)} |" for domain, names in refused.items()),
    ]
    return PAGE.read_text().partition(MARKER)[0] + MARKER + "\n".join(lines) + "\n"


def test_the_table_is_current():
    assert PAGE.read_text() == generated(), f"run `python {__file__}`"


if __name__ == "__main__":
    PAGE.write_text(generated())
