"""`unspool-opt`: the command line. xDSL is loaded only once there is work for it."""

from __future__ import annotations

import argparse
import gc
import re
import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from unspool import system
from unspool.dialects.core.errors import quoted
from unspool.tools.exits import exit_status

_EXAMPLES = """\
Any pass is also a flag: --PASS, or --PASS='OPTION=VALUE ...'. Passes run in the order given.
As for mlir-opt, one dash will do in front of any flag.

examples:
  unspool-opt model.onnx --convert-onnx-to-torch --elide
  unspool-opt model.onnx --shape x=1x3x224x224 --onnx-to-tosa-pipeline --print-op-stats
  unspool-opt linalg.mlir -p 'set-target{cpu=avx2},bufferize,cse' -o buffers.mlir
  unspool-opt test.mlir --split-input-file --verify-diagnostics
"""
_SWITCHES = {
    ("--list-passes",): "describe unspool's passes, and name xDSL's",
    ("--split-input-file",): "treat the parts between '// -----' lines as separate modules",
    ("--verify-diagnostics",): "check errors, warnings, notes and remarks against '// expected-...' comments",
    ("--remarks",): "say what each pass declined, and why, on standard error",
    ("--allow-unregistered-dialect",): "accept ops of unknown dialects, in the generic form",
    ("--print-op-generic", "--mlir-print-op-generic"): "print ops in the generic form",
    ("--print-debuginfo", "--mlir-print-debuginfo"): "print locations",
    ("--mlir-print-local-scope",): "print affine maps where they are used, without aliases",
    ("--elide",): "leave out large constants and bookkeeping, for reading",
    ("--mlir-print-ir-before-all",): "print the module to standard error before each pass",
    ("--print-ir-after-all", "--print-between-passes", "--mlir-print-ir-after-all"): (
        "print the module to standard error after each pass"
    ),
    ("--mlir-print-ir-after-change",): "after a pass, print it only if the pass has changed it",
    ("--mlir-print-ir-after-failure",): "print the module to standard error after a pass that fails",
    ("--verify-each",): "verify the module after each pass, as is the default; =false turns that off",
    ("--check-each",): "run the module after each pass, and stop at the first that changes a result",
    ("--run-reproducer",): "run the pipeline that the file of a crash names",
    ("--time-passes", "--mlir-timing"): "print the time of each pass to standard error",
    ("--mlir-pass-statistics",): "print the ops that each pass has made and erased to standard error",
    ("--mlir-disable-threading",): "changes nothing: passes always run in one thread",
    ("--show-dialects",): "list the dialects",
    ("--version",): "print the version",
}
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not a number of elements")
    return int(text)


def _named_shape(text: str) -> tuple[str, tuple[int | None, ...]]:
    from unspool.tools.arguments import named_shape

    return named_shape(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="unspool-opt",
        usage="%(prog)s [FILE] [-p PIPELINE] [--PASS ...] [-o OUT] [options]",
        description="Run passes on MLIR text or an ONNX model, and print the result.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?", default="-", help="MLIR text or an ONNX model (default: standard input)")
    pipeline = "passes, as in 'a,b{option=value}' or 'builtin.module(func.func(a,b))'"
    add("-p", "--passes", "--pass-pipeline", metavar="PIPELINE", action="append", default=[], help=pipeline)
    add("-o", "--output", metavar="OUT", default="-", help="where to write (default: standard output)")
    add("--weights", metavar="OUT.safetensors", type=Path, help="write the weights there, and not into the text")
    add("-i", "--input", metavar="[NAME=]FILE", action="append", default=[], help="an input for --check-each")
    sizes = "fix an input's sizes before the passes; ? leaves one open"
    add("--shape", metavar="NAME=1x3x224x224", type=_named_shape, action="append", default=[], help=sizes)
    for when in ("before", "after"):
        printing = f"print the module to standard error {when} these passes"
        add(f"--mlir-print-ir-{when}", metavar="PASS[,PASS...]", action="append", default=[], help=printing)
    add("--mlir-elide-elementsattrs-if-larger", metavar="N", type=_count, help="leave out constants of more elements")
    add("--mlir-pass-pipeline-crash-reproducer", metavar="FILE", type=Path, help="where to write if a pass crashes")
    for flags, description in _SWITCHES.items():
        add(*flags, action="store_true", help=description)
    add("--no-verify-each", dest="verify_each", action="store_false", help=argparse.SUPPRESS)
    parser.set_defaults(verify_each=True)
    return parser


def _respelled(argument: str, own_flags: Collection[str]) -> list[str]:
    """One of `mlir-opt`'s spellings as one that argparse takes. A pass becomes a pipeline, to keep its place."""
    flag, equals, value = argument.partition("=")
    if not re.fullmatch(r"--?[a-zA-Z][\w-]+", flag):
        return [argument]
    name = flag.lstrip("-")
    if f"--{name}" not in own_flags:
        is_short_option = flag[:2] in ("-o", "-p", "-i") and not _is_pass(name)
        return [argument if is_short_option else f"--passes={name}" + (f"{{{value}}}" if value else "")]
    if any(f"--{name}" in flags for flags in _SWITCHES) and value.lower() in _BOOLEANS:
        return [f"--{name}"] if _BOOLEANS[value.lower()] else ["--no-verify-each"] * (name == "verify-each")
    return [f"--{name}{equals}{value}"]


def _is_pass(name: str) -> bool:
    """`-inline` is one, but `-pcse` is the option `-p`."""
    from xdsl.universe import Universe

    from unspool.tools.opt_pipelines import EXPANSIONS

    return name in EXPANSIONS or name in Universe.get_multiverse().all_passes


def _options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _parser()
    own_flags = parser._option_string_actions
    end = arguments.index("--") if "--" in arguments else len(arguments)
    spelled = [part for argument in arguments[:end] for part in _respelled(argument, own_flags)]
    return parser.parse_args([*spelled, *arguments[end:]])


def _run(options: argparse.Namespace) -> int:
    if options.version:
        from importlib.metadata import version

        print(f"unspool-opt {version('unspool')} (xDSL {version('xdsl')})")
        return 0
    # xDSL's definitions and the module are many objects that live to the end, so collecting only takes time.
    gc.disable()
    try:
        return _drive(options)
    finally:
        gc.freeze()
        gc.enable()


def _drive(options: argparse.Namespace) -> int:
    from unspool.dialects.repairs.deferring import formats_deferred

    with formats_deferred():
        from unspool.tools import opt_driver

    if options.check_each:
        gc.enable()  # Each check leaves a compiled model behind.
    if options.list_passes:
        print(opt_driver.describe_passes())
        return 0
    if options.show_dialects:
        print(opt_driver.describe_dialects())
        return 0
    return opt_driver.Driver(options).run()


def main(arguments: Sequence[str] | None = None) -> int:
    system.prepare_streams()
    options = _options(sys.argv[1:] if arguments is None else arguments)
    return exit_status("unspool-opt", lambda: _run(options))


if __name__ == "__main__":
    sys.exit(main())
