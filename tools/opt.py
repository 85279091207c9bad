"""`unspool-opt`: the command line. xDSL is loaded only once there is work for it."""

from __future__ import annotations

import argparse
import gc
import re
import sys
from collections.abc import Sequence

from unspool.tools.exits import exit_status

_EXAMPLES = """\
Any pass is also a flag: --PASS, or --PASS='OPTION=VALUE ...'. Passes run in the order given.

examples:
  unspool-opt model.onnx --convert-onnx-to-torch --elide
  unspool-opt linalg.mlir -p 'set-target{cpu=avx2},bufferize,cse' -o buffers.mlir
  unspool-opt test.mlir --split-input-file --verify-diagnostics
"""
_SWITCHES = {
    ("--list-passes",): "describe unspool's passes, and name xDSL's",
    ("--split-input-file",): "treat the parts between '// -----' lines as separate modules",
    ("--verify-diagnostics",): "check errors against '// expected-error {{...}}' comments, and remarks likewise",
    ("--remarks",): "say what each pass declined, and why, on standard error",
    ("--allow-unregistered-dialect",): "accept ops of unknown dialects, in the generic form",
    ("--print-op-generic", "--mlir-print-op-generic"): "print ops in the generic form",
    ("--print-debuginfo", "--mlir-print-debuginfo"): "print locations",
    ("--mlir-print-local-scope",): "print affine maps where they are used, without aliases",
    ("--elide",): "leave out large constants and bookkeeping, for reading",
    ("--print-ir-after-all", "--print-between-passes", "--mlir-print-ir-after-all"): (
        "print the module to standard error after each pass"
    ),
    ("--time-passes", "--mlir-timing"): "print the time of each pass to standard error",
    ("--version",): "print the version",
}
_OWN_FLAGS = {"--help", "--passes", "--output", *(flag for flags in _SWITCHES for flag in flags)}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="unspool-opt",
        usage="%(prog)s [FILE] [-p PIPELINE] [--PASS ...] [-o OUT] [options]",
        description="Run passes on MLIR text or an ONNX model, and print the result.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("file", metavar="FILE", nargs="?", default="-", help=".mlir or .onnx (default: standard input)")
    parser.add_argument(
        "-p", "--passes", metavar="PIPELINE", action="append", default=[], help="passes, as in 'a,b{option=value}'"
    )
    parser.add_argument("-o", "--output", metavar="OUT", default="-", help="where to write (default: standard output)")
    for flags, description in _SWITCHES.items():
        parser.add_argument(*flags, action="store_true", help=description)
    return parser


def _with_pass_flags_as_pipelines(arguments: Sequence[str]) -> list[str]:
    """Spells `--name=options` as `--passes=name{options}`, which keeps the order among both kinds."""
    spelled = list(arguments)
    for position, argument in enumerate(arguments):
        if argument == "--":
            break
        flag, _, options = argument.partition("=")
        if re.fullmatch(r"--\w[\w-]*", flag) and flag not in _OWN_FLAGS:
            spelled[position] = f"--passes={flag[2:]}" + (f"{{{options}}}" if options else "")
    return spelled


def _run(options: argparse.Namespace) -> int:
    if options.version:
        from importlib.metadata import version

        print(f"unspool-opt {version('unspool')} (xDSL {version('xdsl')})")
        return 0
    # Defining xDSL's ops makes many objects and no garbage; collecting meanwhile only slows the start.
    gc.disable()
    try:
        from unspool.tools import opt_driver
    finally:
        gc.freeze()
        gc.enable()
    if options.list_passes:
        print(opt_driver.describe_passes())
        return 0
    return opt_driver.Driver(options).run()


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(_with_pass_flags_as_pipelines(sys.argv[1:] if arguments is None else arguments))
    return exit_status("unspool-opt", lambda: _run(options))


if __name__ == "__main__":
    sys.exit(main())
