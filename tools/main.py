"""`unspool`: the command line. Each subcommand is a module of `commands`, imported only when it is chosen."""

from __future__ import annotations

import argparse
import atexit
import gc
import importlib
import sys
import warnings
from collections.abc import Sequence

import unspool
from unspool import system
from unspool.tools.exits import exit_status

COMMANDS = {
    "compile": "print a stage of compilation, or write an object file or a shared library",
    "run": "run a model on inputs from files",
    "check": "compare a model's outputs with stored ones, or with a reference",
    "reduce": "cut a model that fails down to the few nodes that still do",
    "fuzz": "test a back end on random graphs, and shrink those that fail",
    "bench": "time a model, as a whole or kernel by kernel",
    "partition": "split a model into parts for a back end, and a host that calls them",
    "optimize": "undo clumsy spellings, and write a smaller ONNX file that computes the same",
    "quantize": "store the weights in 8 or 4 bits, or compute in integers, within an error that you state",
    "explain": "say what becomes of each node, and why",
    "diff": "say whether two files are the same network, and what differs",
}
"""A command's module has `EXAMPLES`, `add_arguments(parser)` and `run(options)`, which returns the exit status."""

_EXAMPLES = """\
unspool compile model.onnx --emit linalg --elide-constants
unspool run model.onnx -i picture.png -o result.npy
unspool bench --help
"""


def _epilog(examples: str) -> str:
    return "examples:\n" + "".join(f"  {line}\n" for line in examples.splitlines())


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="unspool", description="An ONNX compiler.", epilog=_epilog(_EXAMPLES))
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    parsers = [parser]
    for name, summary in COMMANDS.items():
        own = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        parsers.append(own)
        if name == chosen:
            module = importlib.import_module(f"unspool.tools.commands.{name}")
            module.add_arguments(own)
            own.epilog = _epilog(module.EXAMPLES)
            own.set_defaults(command=module.run)
    for each in parsers:
        each.formatter_class = argparse.RawDescriptionHelpFormatter
        each.add_argument("--version", action="version", version=f"unspool {unspool.__version__}")
    return parser


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"unspool: note: {message}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    system.prepare_streams()
    if arguments is None:
        arguments = sys.argv[1:]
        atexit.register(gc.freeze)  # Python would walk every object once more as it ends.
        if arguments[:1] == ["compile"]:
            gc.disable()  # Nearly all that it makes lives to the end.
    parser = _parser(arguments[0] if arguments else None)
    options = parser.parse_args(arguments)
    if "command" not in options:
        parser.print_help(sys.stderr)
        return 2
    with warnings.catch_warnings():
        warnings.filterwarnings("default", category=UserWarning, module="unspool")
        warnings.showwarning = _show_warning
        return exit_status("unspool", lambda: options.command(options))


if __name__ == "__main__":
    sys.exit(main())
