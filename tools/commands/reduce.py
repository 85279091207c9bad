"""`unspool reduce`."""

from __future__ import annotations

import argparse
import subprocess
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from unspool import system
from unspool.dialects.core.errors import UnspoolError, printable, quoted
from unspool.files import free_name, require_spared, write_atomically
from unspool.frontends.model_files import ModelFile
from unspool.tools import feeds
from unspool.tools.arguments import add_running_flags, compiler
from unspool.tools.back_ends import add_back_end_flag, on_back_end
from unspool.tools.terminal import progress

if TYPE_CHECKING:
    from onnx import ModelProto

    from unspool.runtime.values import Feed

EXAMPLES = """\
unspool reduce model.onnx -o small.onnx
unspool reduce model.onnx -o small.onnx --back-end my_package:back_end
unspool reduce model.onnx -o small.onnx --while ./fails.sh
unspool reduce model.onnx -o small.onnx --while 'unspool-opt {} --my-pass --check-each'
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_running_flags(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="SMALL.onnx", type=Path, required=True, help="where to write the smallest model")
    command = "a shell command that fails; a model's path takes the place of {}, or goes last (default: as `check`)"
    add_back_end_flag(parser)
    add("--while", dest="failing", metavar="COMMAND", help=command)


def _exit_status(command: str, part: ModelProto, _: Feed) -> int:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(part.SerializeToString())
        argument = system.shell_word(str(path))
        line = command.replace("{}", argument) if "{}" in command else f"{command} {argument}"
        finished = subprocess.run(line, shell=True, stdin=subprocess.DEVNULL, capture_output=True)
    if finished.returncode in system.CANNOT_RUN:
        raise UnspoolError(
            f"cannot run {quoted(command)}: {printable(finished.stderr.decode(errors='replace').strip())}"
        )
    return finished.returncode


def run(options: argparse.Namespace) -> int:
    import numpy as np

    from unspool.driver import compilation
    from unspool.frontends import loading
    from unspool.inspection.faults.reducing import failure_of_check, reduce_while

    if options.value:
        raise UnspoolError("reduce takes no --value, since inputs come and go; give the value with -i")
    if not options.output.parent.is_dir():
        raise UnspoolError(f"cannot write {quoted(str(options.output))}: its folder does not exist")
    model = ModelFile.read(options.model)
    infos = compilation.inputs_of(loading.load(model, dict(options.shape)))
    require_spared([*model.paths(), *map(Path, options.input)], options.output)
    given = feeds.read_feed(options.input, infos, {})
    if given or options.shape or all(info.shape is not None for info in infos):
        given = feeds.for_timing(given, infos, options.model, resized=bool(options.shape))

    # Every part is a new model with inputs of its own.
    build, _ = compiler(argparse.Namespace(**{**vars(options), "shape": [], "no_cache": True}), shows_progress=False)
    by_check = partial(failure_of_check, on_back_end(options) if options.back_end else build)
    with progress("reducing") as report:
        failure = partial(_exit_status, options.failing) if options.failing else by_check
        small, feed, nodes_before = reduce_while(options.model, failure, given, report)
    with write_atomically(options.output) as file:
        file.write(small.SerializeToString())

    ops = Counter(printable(node.op_type) for node in small.graph.node)
    listed = ", ".join(name if count == 1 else f"{count} {name}" for name, count in ops.items())
    print(f"{nodes_before:,} nodes -> {ops.total():,}: {listed}")
    if not options.failing and not by_check(small, {}):
        inputs = free_name(options.output.with_suffix(".inputs.npz"))
        with write_atomically(inputs) as file:
            np.savez(file, **feed)
        print(f"it needs its inputs to fail: unspool check {quoted(str(options.output))} -i {quoted(str(inputs))}")
    return 0
