"""An account as text, with repeated blocks summarised."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from unspool.dialects.core.errors import UnspoolError, printable, quoted
from unspool.inspection.explanation.account import Account, Group, Kind
from unspool.passes.onnx_rewrites.registry import catalogue
from unspool.passes.rewriting.remarks import Topic

_NAMES_SHOWN = 3
_LONGEST_CHAIN = 10


def _chain(names: Sequence[str]) -> str:
    """Ops in order, with runs counted; a long list is counted by op."""
    runs = [(name, len(list(run))) for name, run in itertools.groupby(names)]
    counted = runs if len(runs) <= _LONGEST_CHAIN else list(Counter(names).items())
    return " + ".join(name if count == 1 else f"{count} {name}" for name, count in counted)


def headline(account: Account, group: Group) -> str:
    """What a group is and what it becomes, as in "Mul + Add -> torch.axpy"."""
    before = _chain([account.nodes[node].op_type for node in group.nodes])
    if group.becomes:
        return f"{before} -> {_chain(group.becomes)}"
    if group.kind is Kind.FIXABLE:
        return f"{before} -> {'a constant' if group.rewrites[-1] == 'fold-constants' else 'nothing'}"
    return before if account.blocked else f"{before} -> no op of its own"


def _some(account: Account, nodes: Iterable[int], everything: bool) -> str:
    names = [quoted(account.nodes[node].name) for node in nodes]
    shown = names if everything else names[:_NAMES_SHOWN]
    return ", ".join(shown) + (f" and {len(names) - len(shown)} more" if len(names) > len(shown) else "")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _section(account: Account, kind: Kind, everything: bool) -> Iterator[str]:
    blocks: dict[tuple[str, str], list[Group]] = defaultdict(list)
    for group in account.groups:
        if group.kind is kind:
            blocks[printable(headline(account, group)), ", ".join(group.rewrites)].append(group)
    constants = account.constants * (kind is Kind.FIXABLE)
    covered = {node for groups in blocks.values() for group in groups for node in group.nodes}
    yield f"\n{kind.value}: {_count(len(covered) + constants, 'node')}"
    for (title, rewrites), groups in blocks.items():
        yield f"  {len(groups):4} x {title}" + (f"   (by {rewrites})" if rewrites else "")
        if everything:
            yield from (f"{'':9}{_some(account, group.nodes, everything)}" for group in groups)
        elif kind is not Kind.ONE_TO_ONE:
            yield f"{'':9}at {_some(account, (group.nodes[-1] for group in groups), everything)}"
    if constants:
        yield f"  {constants:4} x Constant -> an initializer, or nothing"


def _remarks(account: Account, everything: bool) -> Iterator[str]:
    for heading, is_about_keeping in (("Not kept", True), ("Where speed may be lost on this processor", False)):
        places: dict[str, list[list[int]]] = defaultdict(list)
        for note, nodes in account.remarks:
            if (note.topic is Topic.KEEP) == is_about_keeping:
                places[printable(note.reason if is_about_keeping else str(note))].append(nodes)
        if places:
            yield f"\n{heading}: {_count(sum(map(len, places.values())), 'remark')}"
        for title, kernels in sorted(places.items()):
            yield f"  {len(kernels):4} x {title}"
            if any(kernels):
                yield f"{'':9}at {_some(account, (nodes[-1] for nodes in kernels if nodes), everything)}"


def refusals(account: Account) -> dict[str, list[int]]:
    """The nodes of the host, for each reason."""
    found: dict[str, list[int]] = defaultdict(list)
    for node, reason in account.declined.items():
        found[printable(reason)].append(node)
    return found


def _partition(account: Account, back_end: str, everything: bool) -> Iterator[str]:
    yield f"\nFor {printable(back_end)}: {_count(len(account.parts), 'part')}"
    for name, nodes in account.parts.items():
        yield f"  {printable(name)}, of {_count(len(nodes), 'node')}: {_some(account, nodes, everything)}"
    yield f"\nLeft on the host: {_count(len(account.declined), 'node')}"
    for reason, nodes in refusals(account).items():
        ops = ", ".join(dict.fromkeys(account.nodes[node].op_type for node in nodes))
        yield f"  {len(nodes):4} x {printable(ops)}: {reason}"
        yield f"{'':9}at {_some(account, nodes, everything)}"


def summary(account: Account, everything: bool = False) -> str:
    """The classes of nodes, the remarks and the parts. With `everything`, every node is named."""
    total = _count(len(account.nodes) + account.constants, "node")
    lines = [total if account.is_of_program else f"{total}; optimised, {account.nodes_after:,}"]
    only_if_any = [Kind.KEPT, Kind.FIXABLE] if account.is_of_program else [Kind.KEPT]
    for kind in Kind:
        if kind not in only_if_any or any(group.kind is kind for group in account.groups):
            lines += _section(account, kind, everything)
    lines += _remarks(account, everything)
    if account.back_end is not None:
        lines += _partition(account, account.back_end, everything)
    if account.blocked:
        lines += ["", "No fusion is known, because the model does not compile:", account.blocked]
    return "\n".join(lines)


def reasons(account: Account, subject: str = "", everything: bool = False) -> str:
    """Why rewrites did not fire: all that came close, or all attempts of one rewrite, at one node or at one op."""
    at = {node for node, origin in enumerate(account.nodes) if subject in origin}
    if subject and not at and subject not in catalogue():
        raise UnspoolError(f"{quoted(subject)} is not the name of a rewrite, of a node or of an op in this model")
    found: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for miss in account.misses:
        if (miss.rewrite == subject or miss.node in at) if subject else miss.came_close:
            found[miss.rewrite, account.nodes[miss.node].op_type, miss.reason].append(miss.node)
    lines = ["Rewrites that did not fire:" if found else "No rewrite was declined" + " there" * bool(subject) + "."]
    for (rewrite, op_type, reason), nodes in sorted(found.items()):
        lines.append(f"  {rewrite}, at {len(nodes)} x {printable(op_type)}: {printable(reason)}")
        lines.append(f"{'':9}at {_some(account, nodes, everything)}")
    return "\n".join(lines)
