"""The errors that a user's file or call can cause."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from xdsl.ir import Operation

FOR_THIS_DATA = "; only a model that is compiled from Python can follow the data there"
"""Ends the message of an assumption that no size of an input decides."""
CRASH_NOTE = "the pass"
"""How the note starts that an exception gets when it comes out of a pass."""


class UnspoolError(Exception):
    """Base of every error that a user's file or call can cause."""


class Refusal(UnspoolError):
    """A rule does not apply to an op. The message is the reason, as a clause: "the axes are not constant"."""


class Invalid(Refusal):
    """An op breaks its own specification, as far as the known shapes and values show."""


def require(condition: object, reason: str) -> None:
    """Decline the running rule, with `reason`, unless `condition` holds."""
    if not condition:
        raise Refusal(reason)


def validate(condition: object, reason: str) -> None:
    """Declare the op invalid, with `reason`, unless `condition` holds."""
    if not condition:
        raise Invalid(reason)


class VariantNeeded(UnspoolError):
    """A call broke an assumption of code for unknown sizes. Code for the sizes at hand would not make it."""


class Diagnostic(NamedTuple):
    op: Operation
    message: str


class Rejected(UnspoolError):
    """Ops that a pass cannot accept, each with its reason."""

    def __init__(self, summary: str, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__("\n".join([f"{summary}:", *(f"  {found.message}" for found in diagnostics)]))
        self.diagnostics = tuple(diagnostics)

    def __reduce__(self) -> tuple[type[UnspoolError], tuple[str]]:
        # The ops stay in the process that owns their module.
        return UnspoolError, (str(self),)


class ValuesNeeded(Rejected):
    """The values of these graph inputs decide a rank, an axis or a type, so they must be known to compile."""

    def __init__(self, summary: str, diagnostics: Sequence[Diagnostic], inputs: Sequence[str]) -> None:
        super().__init__(summary, diagnostics)
        self.inputs = tuple(inputs)


def require_known(role: str, names: Iterable[object], known: Collection[str]) -> None:
    """Raise unless each of `names` is that of one of the model's inputs or outputs, as `role` says."""
    for name in names:
        if name not in known:
            listed = ", ".join(map(quoted, known)) or "none"
            raise UnspoolError(f"the model has no {role} {quoted(str(name))}; its {role}s are {listed}")


def printable(text: str) -> str:
    """`text` with control characters escaped, so that it stays text on a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def quoted(text: str) -> str:
    """A user's name in quotes, safe to print."""
    return f"'{printable(text)}'"


class Mismatch(Refusal):
    """The graph here looks nothing like the rewrite's pattern, which is not worth telling anyone."""
