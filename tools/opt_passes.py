"""`unspool-opt`: running the passes on one module, and printing, verifying and checking it between them."""

from __future__ import annotations

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Attribute
from xdsl.passes import ModulePass

from unspool import crashes
from unspool.dialects.core.errors import UnspoolError
from unspool.frontends.mlir import printing, text
from unspool.pass_lists import Expansions, passes_named, spelled
from unspool.passes import PASSES
from unspool.passes.rewriting import diagnostics
from unspool.passes.rewriting.diagnostics import Emitted
from unspool.tools.terminal import progress

if TYPE_CHECKING:
    from unspool.inspection.faults.checking import Watch
    from unspool.tools.opt_statistics import PassStatistics


class PassFailed(Exception):
    """A pass has emitted an error."""


def _expansions() -> Expansions:
    from unspool.tools.opt_pipelines import EXPANSIONS

    return EXPANSIONS


def _modules(module: ModuleOp) -> Iterator[ModuleOp]:
    """Those that hold more than modules, the innermost first. Each has its own symbols, so a pass takes one."""
    nested = [op for op in module.ops if isinstance(op, ModuleOp)]
    for inner in nested:
        yield from _modules(inner)
    if not nested or len(nested) < len(module.ops):
        yield module


class PassRunner:
    def __init__(self, options: argparse.Namespace, context: Context) -> None:
        self._options = options
        self._context = context
        self._given = [current for pipeline in options.passes for current in passes_named(pipeline, _expansions)]
        self._passes = self._given
        self._shown_before, self._shown_after = (
            {current.name for names in lists for current in passes_named(names, _expansions)}
            for lists in (options.mlir_print_ir_before, options.mlir_print_ir_after)
        )
        self.seconds: Counter[str] = Counter()

    @cached_property
    def statistics(self) -> PassStatistics:
        from unspool.tools.opt_statistics import PassStatistics

        return PassStatistics()

    def take_reproducer(self, settings: Mapping[str, Mapping[str, Attribute]]) -> None:
        if self._options.run_reproducer:
            pipeline = settings.get(crashes.REPRODUCER, {}).get("pipeline")
            if not isinstance(pipeline, StringAttr):
                raise UnspoolError("--run-reproducer needs the file of a crash, and this one names no pipeline")
            self._passes = [*passes_named(pipeline.data, _expansions), *self._given]

    @contextmanager
    def timed(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[step] += time.perf_counter() - start  # type: ignore[assignment]

    def transform(self, module: ModuleOp, reload: Callable[[], ModuleOp], emitted: list[Emitted]) -> None:
        """Run all the passes, and append what they emit. `reload` gives the module once more, as it is now."""
        watch = self._watch(module) if self._options.check_each else None
        for position, current in enumerate(self._passes):
            try:
                with self._dumping(current, module):
                    self._run(position, module, reload, emitted)
                self._check(current, module, watch)
            except Exception:
                if self._options.mlir_print_ir_after_failure:
                    # The ops that a pass has left half done may not fit their own syntax.
                    self._dump(f"After {type(current).__name__} Failed", current, module, generic=True)
                raise

    def _watch(self, module: ModuleOp) -> Watch:
        from unspool.driver.compilation import inputs_of
        from unspool.inspection.faults.checking import Watch
        from unspool.tools import feeds

        infos = inputs_of(module)
        given = feeds.read_feed(self._options.input, infos, {})
        try:
            with self.timed("(check)"):
                return Watch(module, given or feeds.stored(infos, Path(self._options.file)))
        except UnspoolError as error:
            raise UnspoolError(f"--check-each needs a module that runs before the first pass: {error}") from None

    def _run(self, position: int, module: ModuleOp, reload: Callable[[], ModuleOp], emitted: list[Emitted]) -> None:
        options = self._options
        current = self._passes[position]
        with ExitStack() as stack:
            if options.mlir_pass_statistics:
                stack.enter_context(self.statistics.counting(position, current, module))
            stack.enter_context(self.timed(current.name))
            stack.enter_context(progress("running"))(current.name)
            remake = partial(self._input_of, position, reload)
            with crashes.reproducible(spelled(current), remake, options.mlir_pass_pipeline_crash_reproducer):
                self._apply(current, module, emitted)
        if any(found.severity == "error" for found in emitted):
            raise PassFailed

    def _apply(self, current: ModulePass, module: ModuleOp, emitted: list[Emitted]) -> None:
        with diagnostics.collected(emitted):
            if current.name not in PASSES:
                current.apply(self._context, module)  # xDSL's passes walk into nested modules themselves.
                return
            for inner in _modules(module):
                self._apply_own(current, inner)

    def _apply_own(self, current: ModulePass, module: ModuleOp) -> None:
        from unspool.passes.rewriting import additions, conversion

        try:
            with additions.preserved(module):
                current.apply(self._context, module)
        except ValueError as error:
            # No stage has unstructured control flow, so a pass may ask any function for its only block.
            if "single-block regions" in str(error):
                conversion.require_single_blocks(module)
            raise

    def _input_of(self, position: int, reload: Callable[[], ModuleOp]) -> ModuleOp:
        """The passes before it run once more after a crash, which spares every run a copy for each pass."""
        module = reload()
        for earlier in self._passes[:position]:
            self._apply(earlier, module, [])
        return module

    def _check(self, current: ModulePass, module: ModuleOp, watch: Watch | None) -> None:
        if watch:
            with self.timed("(check)"), progress("checking") as step:
                step(current.name)
                difference = watch.after(current.name)
            if difference:
                raise UnspoolError(str(difference).replace("\n", "\n  "))
        if self._options.verify_each:
            with self.timed("(verify)"):
                text.verify(module)

    @contextmanager
    def _dumping(self, current: ModulePass, module: ModuleOp) -> Iterator[None]:
        options = self._options
        if options.mlir_print_ir_before_all or current.name in self._shown_before:
            self._dump(f"Before {type(current).__name__}", current, module)
        before = module.clone() if options.mlir_print_ir_after_change else None
        yield
        is_shown = options.print_ir_after_all or current.name in self._shown_after
        if before is not None:
            # By itself, the flag is about every pass.
            is_shown = (is_shown or not self._shown_after) and not module.is_structurally_equivalent(before)
        if is_shown:
            self._dump(f"After {type(current).__name__}", current, module)

    def _dump(self, when: str, current: ModulePass, module: ModuleOp, *, generic: bool = False) -> None:
        heading = f"// -----// IR Dump {when} ({current.name}) //----- //"
        print(f"{heading}\n{self.print(module, generic=generic)}", file=sys.stderr)

    def print(self, module: ModuleOp, *, generic: bool = False) -> str:
        options = self._options
        with self.timed("(print)"):
            if (longest := options.mlir_elide_elementsattrs_if_larger) is not None:
                module = printing.without_large_constants(module, longest)
            return printing.print_mlir(
                module,
                elide=options.elide,
                locations=options.print_debuginfo,
                generic=generic or options.print_op_generic,
                aliases=not options.mlir_print_local_scope,
            )
