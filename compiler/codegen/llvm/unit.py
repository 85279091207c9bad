"""What the functions of one module share while they are emitted."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from xdsl.dialects import func, memref
from xdsl.dialects.builtin import FunctionType, ModuleOp, i64
from xdsl.ir import Attribute, Operation, SSAValue

from unspool.codegen.llvm.spelling import Type
from unspool.dialects.core import kept, signature
from unspool.dialects.core.elements import Array, array_of
from unspool.dialects.core.errors import Refusal, quoted, require
from unspool.passes.targets.attribute import target_of
from unspool.runtime.program import Site, aligned

_SUPPLIED = {signature.ENTROPY: "unspool_entropy", signature.CALL_NUMBER: "unspool_call_number"}
"""The runtime's function for each that a module may only declare."""
_LONGEST_NAME = 60


class Definition(NamedTuple):
    """The text of one LLVM function."""

    symbol: str
    text: str
    declarations: dict[str, str]
    """What the text refers to, by symbol."""


def kernel_symbol(name: str) -> str:
    """The symbol of a kernel that is compiled by itself. Its name is generated, and unique."""
    return f"unspool_{name}"


class Unit:
    """A whole model, or with `is_kernel` one kernel's function. `kernels` names those that are compiled apart."""

    def __init__(
        self, module: ModuleOp, *, profile: bool = False, is_kernel: bool = False, kernels: Collection[str] = ()
    ) -> None:
        self.target = target_of(module)
        self.main = None if is_kernel else signature.main_function(module)
        self.sites = [Site("between kernels", "", ())] if profile else []
        """In a profiling build, the steps that are timed."""
        self.symbols: dict[str, Operation] = {
            op.sym_name.data: op for op in module.ops if isinstance(op, func.FuncOp | memref.GlobalOp)
        }
        self.private_functions = {
            op: kernel_symbol(name) if is_kernel else _safe_symbol(number, name)
            for number, (name, op) in enumerate(self.symbols.items())
            if isinstance(op, func.FuncOp) and op.body.blocks and op is not self.main
        }
        """The symbol of each."""
        self.kept = kept.declarations(module)
        self.kept_names = sorted({kept.kept_name(declaration) or "" for declaration in self.kept.values()})
        self.external_symbols: dict[str, str] = {}
        """For an object file: the C function for each of those names."""
        self.has_weak_externals = False
        """Whether it loads without those functions, as a library must when Python supplies them."""
        self.types: dict[int, tuple[Type, Attribute]] = {}
        self.constants: list[Array] = []
        self.arena: SSAValue | None = None
        self.outputs: dict[SSAValue, int] = {}
        """The main function's buffers that it returns, with the position of the output in whose place each is."""
        self.updated = signature.updated(self.main) if self.main else {}
        """For each result that is an argument, which the main function writes: that argument. Both go by position."""
        self.outlined: list[list[Definition]] = []
        self.tasks: dict[str, str] = {}
        """The symbol of each outlined body, by its text, so that equal bodies are compiled once."""
        self.infallible: set[str] = set()
        self._kernels = kernels
        self._positions: dict[str, int] = {}

    @property
    def is_profiled(self) -> bool:
        return bool(self.sites)

    def callee(self, call: func.CallOp) -> str:
        name = call.callee.string_value()
        if name in self._kernels:
            return kernel_symbol(name)
        callee = self.symbols.get(name)
        if name in _SUPPLIED and isinstance(callee, func.FuncOp) and not callee.body.blocks:
            require(callee.function_type == FunctionType.from_lists([], [i64]), f"{name} must be `() -> i64`")
            return _SUPPLIED[name]
        if not isinstance(callee, func.FuncOp) or callee not in self.private_functions:
            raise Refusal("the callee is not a private function with a body")
        return self.private_functions[callee]

    def constant(self, name: str, expected: Attribute) -> int:
        """The place of a global in the context's table of constants."""
        found = self.symbols.get(name)
        if not isinstance(found, memref.GlobalOp) or not found.constant:
            raise Refusal(f"{quoted(name)} is not a constant global")
        require(found.type == expected, f"{quoted(name)} has another type")
        if name not in self._positions:
            self._positions[name] = len(self.constants)
            self.constants.append(aligned(array_of(found.initial_value).reshape(-1).view(np.uint8)))
        return self._positions[name]

    def take_outlined(self) -> list[list[Definition]]:
        outlined = self.outlined
        self.outlined = []
        return outlined


def _safe_symbol(number: int, name: str) -> str:
    """A function's name is the user's text, so the number makes it unique, and only plain characters stay."""
    return f"unspool_{number}_{re.sub(r'[^A-Za-z0-9_]', '_', name)[:_LONGEST_NAME]}"
