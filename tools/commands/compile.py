"""`unspool compile`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unspool.collector import without_collection
from unspool.dialects.core.errors import UnspoolError, ValuesNeeded, printable, quoted
from unspool.files import require_spared, write_atomically
from unspool.frontends.model_files import ModelFile
from unspool.options import EXITS, STAGES, Options, Progress, listed_names
from unspool.passes.targets import processors
from unspool.tools.arguments import add_compilation_flags, add_keep_flag, fixed_values
from unspool.tools.terminal import progress

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

    from unspool.runtime.values import ValueInfo

EXAMPLES = """\
unspool compile model.onnx --emit torch --elide-constants
unspool compile model.onnx --emit linalg --shape image=1x3x224x224 -o model.mlir
unspool compile model.onnx --emit stablehlo -o model.mlir
unspool compile model.onnx --emit so -o libmodel.so --remarks
unspool compile model.onnx --emit obj --target aarch64-linux-gnu -o model.o
"""
_TEXTS = (*STAGES, *EXITS)
_CODES = ("llvm", "asm", "obj", "so")
_BY_SUFFIX = {".ll": "llvm", ".s": "asm", ".o": "obj", ".obj": "obj", ".so": "so", ".dll": "so"}
_DEFAULT_CPUS = {"x86_64": "avx2", "aarch64": "neon"}
_TRIPLES = "x86_64-linux-gnu, aarch64-linux-gnu or x86_64-windows"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_compilation_flags(parser, several_cpus=True)
    add = parser.add_argument
    add("--emit", choices=[*_TEXTS, *_CODES], help="what to produce (default: by OUT's suffix, or linalg)")
    add("-o", "--output", metavar="OUT", help="where to write (default: standard output)")
    add("--target", metavar="TRIPLE", help=f"cross-compile: {_TRIPLES}")
    add("--elide-constants", action="store_true", help="leave out large constants and locations, for reading")
    add_keep_flag(parser)
    add("--weights", metavar="OUT.safetensors", type=Path, help="write the weights there, and not into the text")
    add("--channels-last", action="store_true", help="make the images among the inputs and outputs [N, ..., C]")
    add("--integer-ports", action="store_true", help="leave out the first quantisation and the last dequantisation")
    add("--extensions", metavar="NAME[,NAME...]", help="let TOSA use controlflow or bf16")
    add("--bytecode", action="store_true", help="write StableHLO as its versioned bytecode, which needs jaxlib")
    add("--remarks", action="store_true", help="say what each pass declined, and why, on standard error")


def _full_triple(given: str) -> str:
    architecture, *rest = given.replace("arm64", "aarch64").replace("x86-64", "x86_64").split("-")
    # Android and the 32-bit ABIs say "linux" too, but have another C library or other pointers.
    match architecture, rest:
        case "x86_64" | "aarch64", [] | [*_, "linux"] | [*_, "linux", "gnu"]:
            return processors.triple_of(architecture, "linux")
        case "x86_64" | "aarch64", [*_, "linux", "musl"]:
            return f"{architecture}-unknown-linux-musl"
        case "x86_64", [*_, "windows" | "mingw32"] | [*_, "windows", "gnu" | "msvc"]:
            return processors.triple_of(architecture, "windows")
    raise UnspoolError(f"unknown target {quoted(given)}; choose {_TRIPLES}")


def _target(given: str | None, cpu: str | None, *, bfloat16: bool) -> processors.Target | None:
    if given is None:
        return processors.chosen(cpu, bfloat16=bfloat16)
    triple = _full_triple(given)
    architecture = triple.partition("-")[0]
    target = processors.named(cpu or _DEFAULT_CPUS[architecture], bfloat16=bfloat16)
    if target.architecture != architecture:
        raise UnspoolError(f"the processor {quoted(cpu or '')} is not one of the target {quoted(given)}")
    return replace(target, triple=triple)


def _targets(options: argparse.Namespace) -> list[processors.Target | None]:
    cpus: Sequence[str | None] = [name.strip() for name in options.cpu.split(",")] if options.cpu else [None]
    targets = list(dict.fromkeys(_target(options.target, cpu, bfloat16=options.bfloat16) for cpu in cpus))
    if len({target and target.triple for target in targets}) > 1:
        raise UnspoolError(f"the processors {quoted(options.cpu)} are not all of one architecture")
    return targets


def _lower(
    file: ModelFile,
    options: argparse.Namespace,
    stage: str,
    report: Progress,
    target: processors.Target | None,
    peers: Sequence[Any],
) -> tuple[ModuleOp, Options]:
    """`peers` are all the processors that go into one library."""
    from unspool import pipeline
    from unspool.frontends import loading
    from unspool.passes.targets.attribute import record_peers, record_target, target_of

    report("import")
    keep = listed_names(options.keep)
    load = partial(loading.load, file, dict(options.shape), ignore_size_names=options.ignore_size_names, keep=keep)
    module = load()
    require_spared(file.paths(), None if options.output == "-" else options.output, options.weights)
    if len(peers) > 1:
        if pipeline.stage_of(module) == "loops":
            raise UnspoolError("the module is tuned for one processor already; give --cpu a list at an earlier stage")
        record_peers(module, peers)
    if options.target and target and pipeline.stage_of(module) == "loops":
        # The loops keep the processor that they are tuned for, but suit any system.
        tuned_for = target_of(module)
        if tuned_for.architecture != target.architecture:
            raise UnspoolError(f"the module is tuned for {tuned_for.architecture}; give --target at an earlier stage")
        record_target(module, replace(tuned_for, triple=target.triple))

    def inputs() -> list[ValueInfo]:
        from unspool.driver import compilation  # It loads LLVM, which the text of a stage does not need.

        return compilation.inputs_of(module)

    values = fixed_values(options, inputs)
    settings = Options(
        target,
        tuned=not options.plain,
        exact=options.exact,
        values=values,
        keep=keep,
        channels_last=options.channels_last,
        integer_ports=options.integer_ports,
        extensions=listed_names(options.extensions),
    )
    try:
        pipeline.run_pipeline(module, stage, settings, report, reload=load)
    except ValuesNeeded as refusal:
        flags = " ".join(f"--value {quoted(name + '=...')}" for name in refusal.inputs)
        raise UnspoolError(f"{refusal}\nfix the values with {flags}") from None
    return module, settings


def _as_text(module: ModuleOp, emit: str, options: argparse.Namespace) -> Iterable[bytes]:
    if emit not in _TEXTS:
        from unspool.codegen.aot.objects import listing

        return [listing(module, assembly=emit == "asm").encode()]
    from unspool.frontends.mlir import printing

    if options.bytecode:
        return [_as_bytecode(printing.print_mlir(module))]
    return printing.spelled(module, elide=options.elide_constants)


def _as_bytecode(text: str) -> bytes:
    """In the version that readers up to twelve weeks older than this jaxlib take."""
    try:
        from jaxlib.mlir.dialects import stablehlo
    except ImportError:
        raise UnspoolError("--bytecode needs jaxlib: pip install jaxlib") from None
    version = stablehlo.get_version_from_compatibility_requirement(stablehlo.StablehloCompatibilityRequirement.WEEK_12)
    return stablehlo.serialize_portable_artifact_str(text, version)


def _with_weights_apart(module: ModuleOp, path: Path | None, text: Path | None) -> AbstractContextManager[ModuleOp]:
    from unspool.frontends.mlir import weights

    return weights.moved_out(module, path, text) if path else nullcontext(module)


def _lower_for_remarks(module: ModuleOp, settings: Options, report: Progress) -> None:
    """Most remarks come from the passes that lead to loops, so those run whichever stage was asked for."""
    from unspool import pipeline

    try:
        pipeline.run_pipeline(
            module, "loops", replace(settings, values={}, keep=(), channels_last=False, integer_ports=False), report
        )
    except UnspoolError as error:
        print(f"unspool: the later stages give no remarks: {error}", file=sys.stderr)


def run(options: argparse.Namespace) -> int:
    output = None if options.output in (None, "-") else Path(options.output)
    emit = options.emit or _BY_SUFFIX.get(output.suffix.lower() if output else "", "linalg")
    is_binary = emit in ("obj", "so")
    if is_binary and output is None:
        raise UnspoolError(f"--emit {emit} needs -o, as in -o model.{'o' if emit == 'obj' else 'so'}")
    if options.weights and emit not in _TEXTS:
        raise UnspoolError(f"--weights goes with the text of a stage ({', '.join(_TEXTS)}), not with --emit {emit}")
    if options.bytecode and (emit != "stablehlo" or output is None or options.weights or options.elide_constants):
        raise UnspoolError("--bytecode goes with --emit stablehlo and -o, and holds all the weights")
    stage = emit if emit in _TEXTS else "loops"
    targets = _targets(options)
    if len(targets) > 1 and not is_binary:
        raise UnspoolError(f"a list of processors goes with --emit so or obj, not with --emit {emit}")

    from unspool.passes.rewriting import remarks

    file = ModelFile.read(options.model)
    with progress() as report, without_collection(), remarks.collected(enabled=options.remarks) as made:
        lowered = [_lower(file, options, stage, report, target, targets) for target in targets]
        module, settings = lowered[0]
        report(emit)
        if is_binary:
            from unspool.codegen.aot.linking import write_native

            write_native(
                [module for module, _ in lowered], Path(options.output), shared=emit == "so", values=settings.values
            )
        else:
            with _with_weights_apart(module, options.weights, output) as printed:
                text = _as_text(printed, emit, options)
                if output:
                    # It can be made again, so it is not worth a wait for the disk.
                    with write_atomically(output, durable=False) as written:
                        written.writelines(text)
        if options.remarks and stage not in ("loops", *EXITS):
            _lower_for_remarks(module, settings, report)
    if output is None:
        sys.stdout.write(b"".join(text).decode())
    for remark in made:
        print(f"remark: {printable(str(remark))}", file=sys.stderr)
    return 0
