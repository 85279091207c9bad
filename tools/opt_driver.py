"""`unspool-opt`: reading the input and reporting errors at their lines."""

from __future__ import annotations

import argparse
import inspect
import re
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.universe import Universe

from unspool.dialects.core import provenance, signature
from unspool.dialects.core.errors import Rejected, UnspoolError, quoted
from unspool.files import is_same_file, require_spared, write_atomically
from unspool.frontends.mlir import text, weights
from unspool.frontends.mlir.text import make_context
from unspool.frontends.model_files import ModelFile
from unspool.passes import PASSES
from unspool.passes.rewriting import remarks
from unspool.passes.rewriting.diagnostics import Emitted
from unspool.tools.exits import exit_status
from unspool.tools.expectations import mismatches
from unspool.tools.opt_passes import PassFailed, PassRunner
from unspool.tools.opt_reports import Places, Report, spelled
from unspool.tools.terminal import progress

_SPLIT = re.compile(r"^[ \t]*// -----[ \t]*$", re.MULTILINE)
_CODE = re.compile(r"^[ \t]*(?!//)\S", re.MULTILINE)


def describe_passes() -> str:
    from unspool.tools.opt_pipelines import OWN_PASSES, PIPELINES

    lines = ["unspool's passes:"]
    for name, kind in {**{name: load() for name, load in PASSES.items()}, **OWN_PASSES}.items():
        summary = " ".join((inspect.getdoc(kind) or "").split("\n\n")[0].split())
        lines.append(textwrap.fill(summary, 120, initial_indent=f"  {name:<28}", subsequent_indent=" " * 30))
    others = sorted(Universe.get_multiverse().all_passes.keys() - PASSES.keys())
    for heading, names in {"Pipelines:": PIPELINES, "Passes of xDSL and its other plug-ins:": others}.items():
        listed = ", ".join(names)
        wrapped = textwrap.fill(listed, 120, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
        lines += ["", heading, wrapped]
    return "\n".join(lines)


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


def _fix_shapes(module: ModuleOp, given: Mapping[str, Sequence[int | None]]) -> None:
    """An argument without an `onnx.name` may also go by the name of its value."""
    from unspool.frontends.onnx.input_shapes import fix_shapes
    from unspool.passes.rewriting.conversion import require_single_blocks

    require_single_blocks(module)
    function = signature.main_function(module)
    ports = zip(signature.inputs(function), function.args)
    names = {value.name_hint: port.name for port, value in ports if signature.NAME not in port.attributes}
    fix_shapes(module, {names.get(name, name): sizes for name, sizes in given.items()})
    text.verify(module)


class Driver:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.name = "<stdin>" if options.file == "-" else options.file
        self.context = make_context(allow_unregistered=options.allow_unregistered_dialect)
        self.runner = PassRunner(options, self.context)
        self._unfinished = ExitStack()
        """Holds the file of weights back until the text is written."""
        self._outputs: list[str] = []
        """The text of each part, which is empty if the part has failed."""
        self.failed = False

    def run(self) -> int:
        """Process the whole input, and return the exit status."""
        with self._unfinished:
            return self._run()

    def _run(self) -> int:
        if _is_model(self.name):
            self._process_model()
        elif stopped := self._process_file():
            return stopped
        result = "// -----\n".join(self._outputs).encode()
        if self.options.output == "-":
            sys.stdout.buffer.write(result)
            sys.stdout.buffer.flush()
        elif not self.failed:
            with write_atomically(self.options.output) as file:
                file.write(result)
        if self.options.mlir_pass_statistics:
            print(self.runner.statistics, file=sys.stderr)
        if self.options.time_passes:
            for step, seconds in [*self.runner.seconds.items(), ("total", self.runner.seconds.total())]:
                print(f"{seconds:9.4f} s  {step}", file=sys.stderr)
        return int(self.failed)

    def _read(self) -> bytes:
        try:
            return sys.stdin.buffer.read() if self.options.file == "-" else Path(self.name).read_bytes()
        except OSError as error:
            raise UnspoolError(f"cannot read {quoted(self.name)}: {error.strerror}") from None

    def _process_model(self) -> None:
        from unspool.frontends import loading

        with self.runner.timed("(import)"), progress("running") as step:
            step("import")
            file = ModelFile.read(self.name)
            module = loading.load(file)
        self._spare(file.paths())
        self._outputs.append("")
        emitted: list[Emitted] = []
        with remarks.collected(enabled=self.options.remarks) as made, suppress(PassFailed):
            self._transform(module, lambda: loading.load(file), emitted)
        reports = [Report((), f"{provenance.describe(op)}: {message}", kind) for op, kind, message in emitted]
        self._show([*reports, *(Report((), str(remark), "remark") for remark in made)])

    def _process_file(self) -> int | None:
        """Returns the exit status if the user has stopped the run."""
        source = text.decode(self._read(), self.name)
        if self.options.weights and self.options.split_input_file:
            raise UnspoolError("--weights is for one module, so it does not go with --split-input-file")
        for chunk in _chunks(source) if self.options.split_input_file else [source]:
            self._outputs.append("")
            # A pass that crashes ends only its own part.
            status = exit_status("unspool-opt", partial(self._process_text, chunk))
            if status > 1:
                return status
            self.failed |= status == 1
        return None

    def _process_text(self, source: str) -> int:
        places = Places({})
        emitted: list[Emitted] = []
        errors = []
        with remarks.collected(enabled=self.options.remarks) as made:
            try:
                with self.runner.timed("(parse)"):
                    module, places = self._parse(source)
                self._transform(module, lambda: self._parse(source)[0], emitted)
            except PassFailed:
                pass  # Its errors are among those emitted.
            except text.SourceError as error:
                _, line, column, reason = error.args
                errors = [Report((line,), reason, column=column)]
            except Rejected as error:
                errors = [places.report(op, "error", message) for op, message in error.diagnostics]
                errors = errors or [Report((), str(error))]
            except UnspoolError as error:
                errors = [Report((), str(error))]
        reports = [*(places.report(*found) for found in emitted), *errors]
        if not any(report.kind == "error" for report in reports):
            # A later pass might have withdrawn some.
            reports += map(places.remark, made)
        self._show(mismatches(source, reports) if self.options.verify_diagnostics else reports, source)
        return 0

    def _parse(self, source: str) -> tuple[ModuleOp, Places]:
        if not _CODE.search(source):
            return ModuleOp([]), Places({})
        reader = text.Reader(source, self.name, self.context)
        module = reader.read()
        self._spare_text(reader.file)
        self.runner.take_reproducer(reader.settings)
        return module, Places(reader.places)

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

    def _shaped(self, module: ModuleOp) -> ModuleOp:
        if self.options.shape:
            _fix_shapes(module, dict(self.options.shape))
        return module

    def _transform(self, module: ModuleOp, reload: Callable[[], ModuleOp], emitted: list[Emitted]) -> None:
        """Run the passes, and make the result the output of the current part."""
        options = self.options
        self.runner.transform(self._shaped(module), lambda: self._shaped(reload()), emitted)
        if options.weights:
            text_path = None if options.output == "-" else Path(options.output)
            module = self._unfinished.enter_context(weights.moved_out(module, options.weights, text_path))
        self._outputs[-1] = self.runner.print(module)

    def _show(self, reports: Sequence[Report], source: str = "") -> None:
        lines = source.split("\n") if reports else []
        for report in reports:
            self.failed |= report.kind == "error"
            print(spelled(report, self.name, lines), file=sys.stderr)
