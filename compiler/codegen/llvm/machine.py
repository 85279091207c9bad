"""LLVM itself: parsing, optimising and compiling IR for one target."""

from __future__ import annotations

import ctypes
import re
from functools import cache
from importlib import resources
from typing import Any

import llvmlite.binding as llvm
from llvmlite.binding import ffi

from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.passes.targets import processors
from unspool.passes.targets.processors import Target

_ARCHITECTURES = ("x86_64", "aarch64", "riscv64")
_SPIN_HINTS = {"x86_64": "call void @llvm.x86.sse2.pause()", "aarch64": "call void @llvm.aarch64.hint(i32 1)"}


@cache
def _initialise() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()


def _unlocked(name: str) -> Any:
    """llvmlite takes one lock round every call. LLVM needs none between contexts, and each module here has its own."""
    return getattr(ffi.lib, f"LLVMPY_{name}")._cfn


def _kernel_passes() -> llvm.ModulePassManager:
    """A schedule has done its own hoisting, so one round of clean-up serves as well as -O1, in a sixth of the time."""
    passes = llvm.create_new_module_pass_manager()
    passes.add_always_inliner_pass()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    return passes


class Machine:
    """Compiles modules for a target. One thread at a time may use it."""

    def __init__(self, target: Target, *, always_elf: bool = False) -> None:
        """Objects for Windows are COFF, unless `always_elf`."""
        _initialise()
        if not target.triple.startswith(_ARCHITECTURES):
            raise UnspoolError(f"cannot generate code for {quoted(target.triple)}: only for x86_64, aarch64, riscv64")
        self.target = target
        self._is_coff = target.is_windows and not always_elf
        self._triple = f"{target.triple}-elf" if target.is_windows and always_elf else target.triple
        riscv = target.triple.startswith("riscv64")
        self._cpu = "generic-rv64" if riscv and target.cpu == "generic" else target.cpu
        self._features = f"+m,+a,+f,+d,{target.features}".strip(",") if riscv else target.features
        if not re.fullmatch(r"[\w.,+-]*", self._cpu + self._features, re.ASCII):
            raise UnspoolError(f"{quoted(f'{target.cpu} {target.features}')} is no processor with a list of features")
        self._machine = llvm.Target.from_triple(self._triple).create_target_machine(
            cpu=self._cpu,
            features=self._features,
            opt=2,
            reloc="pic",
            codemodel="small",
            abiname="lp64d" if riscv else "",
        )

    def _attributes(self) -> str:
        # Without these widths, LLVM splits a 512-bit vector in two for most processors that have them.
        bits = 8 * self.target.vector_bytes
        attributes = f'nounwind "prefer-vector-width"="{bits}" "min-legal-vector-width"="{bits}"'
        # These stay with a function when its module is linked into one for an older processor.
        attributes += f' "target-cpu"="{self._cpu}" "target-features"="{self._features}"'
        if self.target == processors.host():
            attributes += f' "tune-cpu"="{llvm.get_host_cpu_name()}"'
        if self.target.is_windows:
            attributes += ' "probe-stack"="unspool_probe_stack"'  # It is in windows.ll.
        if self._is_coff:
            attributes += " uwtable"  # Windows walks a stack by these tables, whether or not anything throws.
        return f"attributes #0 = {{ {attributes} }}\n"

    def parse(self, text: str, context: llvm.ContextRef | None = None) -> llvm.ModuleRef:
        layout = f'target triple = "{self._triple}"\ntarget datalayout = "{self._machine.target_data}"\n'
        try:
            module = llvm.parse_assembly(layout + text + self._attributes(), context or llvm.create_context())
            module.verify()
        except RuntimeError as error:
            raise UnspoolError(f"the loops stage does not give valid LLVM IR: {error}") from None
        module.name = "unspool"
        return module

    def optimise(self, module: llvm.ModuleRef, *, is_kernel: bool = False) -> None:
        """Loops arrive tiled, vectorised and unrolled; what is left is to clean up, and to hoist."""
        options = llvm.create_pipeline_tuning_options(speed_level=1)
        options.loop_unrolling = options.loop_interleaving = False
        options.loop_vectorization = options.slp_vectorization = False
        with llvm.create_pass_builder(self._machine, options) as builder:
            passes = _kernel_passes() if is_kernel else builder.getModulePassManager()
            _unlocked("RunNewModulePassManager")(passes, module, builder)
            # llvmlite's own `close` of a pass manager frees nothing.
            ffi.lib.LLVMPY_DisposeNewModulePassManger(passes)
            passes.detach()

    def emit(self, module: llvm.ModuleRef, *, assembly: bool = False) -> bytes:
        with ffi.OutputString() as error:
            buffer = _unlocked("TargetMachineEmitToMemory")(self._machine, module, int(not assembly), error)
            if not buffer:
                raise UnspoolError(f"LLVM cannot compile the model: {error}")
        try:
            return ctypes.string_at(ffi.lib.LLVMPY_GetBufferStart(buffer), ffi.lib.LLVMPY_GetBufferSize(buffer))
        finally:
            ffi.lib.LLVMPY_DisposeMemoryBuffer(buffer)

    def compile(self, text: str, *, is_kernel: bool = False) -> bytes:
        """An object file."""
        with llvm.create_context() as context, self.parse(text, context) as module:
            self.optimise(module, is_kernel=is_kernel)
            return self.emit(module)


def runtime_text(target: Target, *more: str) -> str:
    """The IR of what generated code calls: the heap, the thread pool and the clock, and the files in `more`."""
    folder = resources.files("unspool.runtime")
    for_system = "windows.ll" if target.is_windows else "linux.ll"
    names = ["context.ll", "heap.ll", "supplied.ll", "pool.ll", for_system, *more]
    parts = [(folder / name).read_text("utf-8") for name in names]
    hint = _SPIN_HINTS.get(target.architecture, "")
    return "\n".join([*parts, f"define internal void @relax() alwaysinline #0 {{\n  {hint}\n  ret void\n}}\n"])
