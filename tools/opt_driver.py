"""`unspool-opt`: reading the input and reporting errors at their lines."""

from __future__ import annotations

import argparse
import inspect
import re
import sys
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import LocationAttr, ModuleOp, UnknownLoc
from xdsl.ir import Attribute, Operation
from xdsl.universe import Universe

from unspool.dialects.core import provenance
from unspool.dialects.core.errors import Rejected, UnspoolError, printable, quoted
from unspool.files import is_same_file, require_spared, write_atomically
from unspool.frontends.mlir import text, weights
from unspool.frontends.model_files import ModelFile
from unspool.passes import PASSES
from unspool.passes.rewriting import remarks
from unspool.tools.expectations import Report, mismatches
from unspool.tools.opt_passes import PassRunner
from unspool.tools.terminal import progress

_SPLIT = re.compile(r"^[ \t]*// -----[ \t]*$", re.MULTILINE)
_CODE = re.compile(r"^[ \t]*(?!//)\S", re.MULTILINE)


def describe_passes() -> str:
    lines = ["unspool's passes:"]
    for name, load in PASSES.items():
        summary = " ".join((inspect.getdoc(load()) or "").split("\n\n")[0].split())
        lines.append(textwrap.fill(summary, 120, initial_indent=f"  {name:<28}", subsequent_indent=" " * 30))
    others = ", ".join(sorted(Universe.get_multiverse().all_passes.keys() - PASSES.keys()))
    wrapped = textwrap.fill(others, 120, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join([*lines, "", "Passes of xDSL and its other plug-ins:", wrapped])


def describe_dialects() -> str:
    return "Available Dialects: " + ",".join(sorted(Universe.get_multiverse().all_dialects))


def _is_model(name: str) -> bool:
    if (suffix := Path(name).suffix.lower()) in ("", ".mlir"):
        return False  # without loading ONNX, which would slow every lit test
    from unspool.frontends.onnx.files import TEXT_FORMATS

    return suffix in (".onnx", ".pb", ".pt2", *TEXT_FORMATS)


def _chunks(source: str) -> Iterator[str]:
    """The parts of a split file, each after as many empty lines as keep its line numbers."""
    skipped = 0
    for chunk in _SPLIT.split(source):
        yield "\n" * skipped + chunk
        skipped += chunk.count("\n")


class _Lines:
    """Finds the lines of the input that an op came from, also when a pass has made it since."""

    def __init__(self, places: Mapping[Operation, tuple[int, int]]) -> None:
        self._of_op = {op: line for op, (line, _) in places.items()}
        self._of_location: dict[Attribute, list[int]] = {}
        for op, line in self._of_op.items():
            if not isinstance(op.location, UnknownLoc):
                self._of_location.setdefault(op.location, []).append(line)

    def of(self, op: Operation) -> tuple[int, ...]:
        if op in self._of_op:
            return (self._of_op[op],)
        return self.at(op.location)

    def at(self, location: LocationAttr) -> tuple[int, ...]:
        parts = (location, *provenance.parts(location))
        return tuple(line for part in parts for line in self._of_location.get(part, ()))


def _as_report(remark: remarks.Remark, lines: _Lines) -> Report:
    # A place in the input is already at the start of the printed line.
    names_nodes = bool(provenance.origins(remark.location))
    return Report(lines.at(remark.location), str(remark if names_nodes else remark.note), "remark")


class Driver:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.name = "<stdin>" if options.file == "-" else options.file
        universe = Universe.get_multiverse()
        self.context = Context(allow_unregistered=options.allow_unregistered_dialect)
        for name, load in universe.all_dialects.items():
            self.context.register_dialect(name, load)
        self.runner = PassRunner(options, self.context)
        self._unfinished = ExitStack()
        """Holds the file of weights back until the text is written."""
        self.failed = False

    def run(self) -> int:
        """Process the whole input, and return the exit status."""
        with self._unfinished:
            return self._run()

    def _run(self) -> int:
        if _is_model(self.name):
            outputs = [self._process_model()]
        else:
            source = text.decode(self._read(), self.name)
            if self.options.weights and self.options.split_input_file:
                raise UnspoolError("--weights is for one module, so it does not go with --split-input-file")
            chunks = _chunks(source) if self.options.split_input_file else [source]
            outputs = [self._process_text(chunk) for chunk in chunks]
        result = "// -----\n".join(outputs).encode()
        if self.options.output == "-":
            sys.stdout.buffer.write(result)
            sys.stdout.buffer.flush()
        elif not self.failed:
            with write_atomically(self.options.output) as file:
                file.write(result)
        if self.options.time_passes:
            for step, seconds in [*self.runner.seconds.items(), ("total", self.runner.seconds.total())]:
                print(f"{seconds:9.4f} s  {step}", file=sys.stderr)
        return int(self.failed)

    def _read(self) -> bytes:
        try:
            return sys.stdin.buffer.read() if self.options.file == "-" else Path(self.name).read_bytes()
        except OSError as error:
            raise UnspoolError(f"cannot read {quoted(self.name)}: {error.strerror}") from None

    def _process_model(self) -> str:
        from unspool.frontends import loading

        with self.runner.timed("(import)"), progress("running") as step:
            step("import")
            file = ModelFile.read(self.name)
            module = loading.load(file)
        self._spare(file.paths())
        with remarks.collected(enabled=self.options.remarks) as made:
            output = self._transform(module)
        for remark in made:
            self._show(Report((), str(remark), "remark"))
        return output

    def _process_text(self, source: str) -> str:
        output = ""
        lines = _Lines({})
        try:
            with self.runner.timed("(parse)"):
                module, lines = self._parse(source)
            with remarks.collected(enabled=self.options.remarks) as made:
                output = self._transform(module)
            reports = [_as_report(remark, lines) for remark in made]
        except text.SourceError as error:
            _, line, column, reason = error.args
            if not self.options.verify_diagnostics:
                self._show(Report((line,), reason), column)
                return ""
            reports = [Report((line,), reason)]
        except Rejected as error:
            reports = [Report(lines.of(op), message) for op, message in error.diagnostics] or [Report((), str(error))]
        except UnspoolError as error:
            reports = [Report((), str(error))]
        if self.options.verify_diagnostics:
            reports = mismatches(source, reports)
        for report in reports:
            self._show(report)
        return output

    def _parse(self, source: str) -> tuple[ModuleOp, _Lines]:
        if not _CODE.search(source):
            return ModuleOp([]), _Lines({})
        reader = text.Reader(source, self.name, self.context)
        module = reader.read()
        self._spare_text(reader.file)
        self.runner.take_reproducer(reader.settings)
        return module, _Lines(reader.places)

    def _spare(self, inputs: list[Path]) -> None:
        options = self.options
        output = None if options.output == "-" else options.output
        require_spared(inputs, output, options.weights, options.mlir_pass_pipeline_crash_reproducer)

    def _spare_text(self, file: ModelFile) -> None:
        """A text may be rewritten in place, with its weights, if the output is complete."""
        options = self.options
        is_elided = options.elide or options.mlir_elide_elementsattrs_if_larger is not None
        if is_elided or not is_same_file(self.name, options.output):
            self._spare(file.paths())

    def _transform(self, module: ModuleOp) -> str:
        options = self.options
        self.runner.transform(module)
        if options.weights:
            text_path = None if options.output == "-" else Path(options.output)
            module = self._unfinished.enter_context(weights.moved_out(module, options.weights, text_path))
        return self.runner.print(module)

    def _show(self, report: Report, column: int | None = None) -> None:
        self.failed |= report.kind == "error"
        place = "".join(f":{number}" for number in (*report.lines[:1], column) if number is not None)
        message = report.message.removeprefix(f"{self.name}{place}: ")
        message = "\n".join(map(printable, message.split("\n")))
        print(f"{printable(self.name)}{place}: {report.kind}: {message}", file=sys.stderr)
