"""`unspool explain`."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import unspool
from unspool.files import is_stream, require_spared, write_atomically
from unspool.frontends.model_files import ModelFile
from unspool.options import listed_names
from unspool.tools.arguments import add_keep_flag
from unspool.tools.commands.optimize import add_rewriting_flags
from unspool.tools.terminal import progress

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

    from unspool.inspection.explanation.account import Account
    from unspool.inspection.explanation.wiring import Wiring
    from unspool.runtime.values import Feed, ValueInfo

EXAMPLES = """\
unspool explain model.onnx
unspool explain model.onnx --why matmul-add-to-gemm
unspool explain model.onnx --html model.html
unspool explain model.onnx --for tosa --html model.html
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rewriting_flags(parser)
    add_keep_flag(parser)
    add = parser.add_argument
    why = "say why rewrites did not fire: all that came close, or those of one rewrite, node or op"
    add("--why", metavar="NAME", nargs="?", const="", help=why)
    add("--all", action="store_true", help="name every node, not just a few of each repeated block")
    parts = "say which part of a partition for this back end each node is in, or why it is left on the host"
    add("--for", dest="back_end", metavar="tosa|stablehlo|OP[,OP...]", help=parts)
    add("--html", metavar="OUT", help="also write a page with a summary, the graph with its times, and every stage")
    inputs = "an input to time the page's model on (default: stored ones, or made up)"
    add("-i", "--input", metavar="[NAME=]FILE", action="extend", nargs="+", default=[], help=inputs)
    add("--no-profile", action="store_true", help="do not run the model for the page")


def _inputs(options: argparse.Namespace, infos: Sequence[ValueInfo]) -> Feed:
    from unspool.tools import feeds

    return feeds.for_timing(feeds.read_feed(options.input, infos, {}), infos, options.model, bool(options.shape))


def _load(file: ModelFile, options: argparse.Namespace) -> tuple[Account, ModuleOp]:
    from unspool.api import optimizer
    from unspool.frontends import loading, programs
    from unspool.frontends.onnx.input_shapes import fix_sizes
    from unspool.inspection.explanation.account import open_account

    is_program = programs.is_program(file)
    if is_program:
        module = loading.load(file, dict(options.shape), keep=listed_names(options.keep))
    else:
        module = optimizer.load_onnx_stage(file, options.keep_inputs)
        fix_sizes(module, dict(options.shape), ignore_size_names=options.ignore_size_names)
    return open_account(module, is_of_program=is_program), module


def _write_page(options: argparse.Namespace, account: Account, wiring: Wiring, module: ModuleOp) -> None:
    from unspool.driver import compilation
    from unspool.inspection.explanation import page

    if options.input:
        _inputs(options, compilation.inputs_of(module))  # a bad file is an error, not a note on the page
    make_inputs = None if options.no_profile else lambda infos: _inputs(options, infos)
    with write_atomically(options.html) as file:
        file.write(page.render(options.model.name, account, wiring, module, make_inputs).encode())


def run(options: argparse.Namespace) -> int:
    from unspool.collector import without_collection
    from unspool.inspection.explanation import report
    from unspool.inspection.explanation.account import add_remarks, follow
    from unspool.inspection.explanation.wiring import Wiring

    with progress("explaining") as step, without_collection():
        model = ModelFile.read(options.model)
        step("import")
        account, module = _load(model, options)
        require_spared([*model.paths(), *map(Path, options.input)], options.html)
        # The page draws the graph as it is now, before the rewrites.
        wiring = Wiring(account, module) if options.html else None
        if options.back_end is not None:
            step("partition")
            split = unspool.partition(module.clone(), options.back_end)
            account.note_parts(options.back_end, split.parts, split.declined)
        step("rewrites")
        follow(account, module, options.disable, options.opset, listed_names(options.keep))
        add_remarks(account, module, step)
        sections = [report.summary(account, options.all)]
        if options.why is not None:
            sections.append(report.reasons(account, options.why, options.all))
        if wiring:
            step("every stage")
            _write_page(options, account, wiring, module)
    if not (options.html and is_stream(options.html)):
        print("\n\n".join(sections))
    return 0
