"""`unspool compile`."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from unspool.dialects.core.errors import UnspoolError, ValuesNeeded, quoted
from unspool.files import write_atomically
from unspool.options import STAGES, Options
from unspool.passes.targets import processors
from unspool.tools.arguments import add_compilation_flags, fixed_values
from unspool.tools.terminal import progress

EXAMPLES = """\
unspool compile model.onnx --emit torch --elide-constants
unspool compile model.onnx --emit linalg --shape image=1x3x224x224 -o model.mlir
unspool compile model.onnx --emit so -o libmodel.so
unspool compile model.onnx --emit obj --target aarch64-linux-gnu -o model.o
"""
_BY_SUFFIX = {".ll": "llvm", ".s": "asm", ".o": "obj", ".so": "so"}
_DEFAULT_CPUS = {"x86_64": "avx2", "aarch64": "neon"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_compilation_flags(parser)
    add = parser.add_argument
    add("--emit", choices=[*STAGES, *_BY_SUFFIX.values()], help="what to produce (default: by OUT's suffix, or linalg)")
    add("-o", "--output", metavar="OUT", help="where to write (default: standard output)")
    add("--target", metavar="TRIPLE", help="cross-compile: x86_64-linux-gnu or aarch64-linux-gnu")
    add("--elide-constants", action="store_true", help="leave out large constants and locations, for reading")


def _target(triple: str | None, cpu: str | None) -> processors.Target | None:
    if triple is None:
        return None if cpu is None else processors.named(cpu)
    architecture, *rest = triple.replace("arm64", "aarch64").replace("x86-64", "x86_64").split("-")
    # Android and the 32-bit ABIs say "linux" too, but have another C library or other pointers.
    is_supported_system = not rest or rest[-1:] == ["linux"] or rest[-2:] in (["linux", "gnu"], ["linux", "musl"])
    if architecture not in _DEFAULT_CPUS or not is_supported_system:
        raise UnspoolError(f"unknown target {quoted(triple)}; choose x86_64-linux-gnu or aarch64-linux-gnu")
    target = processors.named(cpu or _DEFAULT_CPUS[architecture])
    if not target.triple.startswith(architecture):
        raise UnspoolError(f"the processor {quoted(cpu or '')} is not one of the target {quoted(triple)}")
    return replace(target, triple=f"{architecture}-unknown-linux-{'musl' if 'musl' in rest else 'gnu'}")


def run(options: argparse.Namespace) -> int:
    output = None if options.output in (None, "-") else Path(options.output)
    emit = options.emit or _BY_SUFFIX.get(output.suffix if output else "", "linalg")
    if emit in ("obj", "so") and output is None:
        raise UnspoolError(f"--emit {emit} needs -o, as in -o model.{'o' if emit == 'obj' else 'so'}")
    target = _target(options.target, options.cpu)

    from unspool import pipeline
    from unspool.collector import without_collection
    from unspool.driver import compilation
    from unspool.frontends import loading
    from unspool.frontends.mlir import text

    with progress() as report, without_collection():
        report("import")
        module = loading.load(options.model, dict(options.shape), ignore_size_names=options.ignore_size_names)
        values = fixed_values(options, lambda: compilation.inputs_of(module))
        settings = Options(target, not options.plain, options.exact, values)
        try:
            pipeline.run_pipeline(module, emit if emit in STAGES else "loops", settings, report)
        except ValuesNeeded as refusal:
            flags = " ".join(f"--value {quoted(name + '=...')}" for name in refusal.inputs)
            raise UnspoolError(f"{refusal}\nfix the values with {flags}") from None
        report(emit)
        if emit in STAGES:
            printed = text.print_mlir(module, elide=options.elide_constants)
        elif emit in ("llvm", "asm"):
            from unspool.codegen.aot.objects import listing

            printed = listing(module, assembly=emit == "asm")
        else:
            from unspool.codegen.aot.linking import write_native

            write_native(module, Path(options.output), shared=emit == "so", values=values)
            return 0
    if output is None:
        sys.stdout.write(printed)
    else:
        with write_atomically(output) as file:
            file.write(printed.encode())
    return 0
