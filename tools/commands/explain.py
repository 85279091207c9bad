"""`unspool explain`."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from unspool.files import is_stream, require_spared, write_atomically
from unspool.frontends.model_files import ModelFile
from unspool.options import Progress, listed_names
from unspool.tools.arguments import add_keep_flag
from unspool.tools.commands.optimize import add_rewriting_flags
from unspool.tools.terminal import progress

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

    from unspool.inspection.explanation.account import Account
    from unspool.runtime.values import Feed, ValueInfo

EXAMPLES = """\
unspool explain model.onnx
unspool explain model.onnx --why matmul-add-to-gemm
unspool explain model.onnx --html model.html
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rewriting_flags(parser)
    add_keep_flag(parser)
    add = parser.add_argument
    why = "say why rewrites did not fire: all that came close, or those of one rewrite, node or op"
    add("--why", metavar="NAME", nargs="?", const="", help=why)
    add("--all", action="store_true", help="name every node, not just a few of each repeated block")
    add("--html", metavar="OUT", help="also write a page with the stages side by side, and the time of each node")
    inputs = "an input to time the page's model on (default: stored ones, or made up)"
    add("-i", "--input", metavar="[NAME=]FILE", action="extend", nargs="+", default=[], help=inputs)
    add("--no-profile", action="store_true", help="do not run the model for the page")


def _inputs(options: argparse.Namespace, infos: Sequence[ValueInfo]) -> Feed:
    from unspool.tools import feeds

    return feeds.for_timing(feeds.read_feed(options.input, infos, {}), infos, options.model, bool(options.shape))


def _account(file: ModelFile, options: argparse.Namespace, step: Progress) -> tuple[Account, ModuleOp]:
    from unspool.api import optimizer
    from unspool.frontends import loading, programs
    from unspool.frontends.onnx.input_shapes import fix_sizes
    from unspool.inspection.explanation.account import follow, follow_program

    keep = listed_names(options.keep)
    step("import")
    if programs.is_program(file):
        module = loading.load(file, dict(options.shape), keep=keep)
        return follow_program(module, keep), module
    module = optimizer.load_onnx_stage(file, options.keep_inputs)
    fix_sizes(module, dict(options.shape), ignore_size_names=options.ignore_size_names)
    step("rewrites")
    return follow(module, options.disable, options.opset, keep), module


def run(options: argparse.Namespace) -> int:
    from unspool.collector import without_collection
    from unspool.driver import compilation
    from unspool.inspection.explanation import page, report
    from unspool.inspection.explanation.account import add_remarks

    with progress("explaining") as step, without_collection():
        model = ModelFile.read(options.model)
        account, module = _account(model, options, step)
        require_spared([*model.paths(), *map(Path, options.input)], options.html)
        add_remarks(account, module, step)
        parts = [report.summary(account, options.all)]
        if options.why is not None:
            parts.append(report.reasons(account, options.why, options.all))
        if options.html:
            if options.input:
                _inputs(options, compilation.inputs_of(module))  # a bad file is an error, not a note on the page
            with write_atomically(options.html) as file:
                step("every stage")
                make_inputs = None if options.no_profile else lambda infos: _inputs(options, infos)
                file.write(page.render(options.model.name, account, module, make_inputs).encode())
    if not (options.html and is_stream(options.html)):
        print("\n\n".join(parts))
    return 0
