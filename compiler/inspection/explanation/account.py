"""Follows the nodes of a model through the rewrites and the fusions, by the locations that ops carry."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects import arith
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation

from unspool import pipeline
from unspool.api import optimizer
from unspool.dialects import onnx, torch
from unspool.dialects.core import provenance
from unspool.dialects.core.errors import UnspoolError
from unspool.dialects.core.kept import kept_name
from unspool.dialects.core.provenance import Origin
from unspool.options import Options, Progress
from unspool.passes.onnx_rewrites.rewriter import History
from unspool.passes.rewriting import remarks
from unspool.passes.rewriting.keeping import keep_ops
from unspool.passes.rewriting.remarks import Note, Remark, Topic

DEAD_CODE = "dead code"
_PORTS = ("input", "inputs", "output")
"""What a location has in place of an op, if it is that of the checks and casts at a program's edge."""


class Kind(Enum):
    FIXABLE = "Fixable in the file"
    FUSED = "Many to one, fused in the back end"
    KEPT = "Kept whole"
    ONE_TO_ONE = "One to one"


class Group(NamedTuple):
    kind: Kind
    nodes: list[int]
    """Positions in `Account.nodes`."""
    becomes: list[str]
    """The ONNX ops that replace a fixable group; the `torch` ops of any other."""
    rewrites: list[str]


class Miss(NamedTuple):
    """A rewrite that did not fire."""

    rewrite: str
    node: int
    reason: str
    came_close: bool


@dataclass
class Account:
    nodes: list[Origin]
    """Every node but the constants, in the file's order, each with a name of its own."""
    constants: int
    """The number of Constant nodes, which an optimised file stores as initializers."""
    groups: list[Group] = field(default_factory=list)
    """A node is in one group, or in two if it is fixed in the file and what it becomes is then fused."""
    misses: list[Miss] = field(default_factory=list)
    remarks: list[tuple[Note, list[int]]] = field(default_factory=list)
    """What the later passes declined, each with the nodes of the kernel that it is about."""
    nodes_after: int = 0
    blocked: str | None = None
    """Why the model cannot be lowered to `torch`, in which case no fusion is known."""
    is_of_program: bool = False
    """Whether the nodes are PyTorch's, for which there is no optimised file."""
    back_end: str | None = None
    """What the model was partitioned for, if it was."""
    parts: dict[str, list[int]] = field(default_factory=dict)
    """The nodes of each part. A node that becomes several ops may be in several."""
    declined: dict[int, str] = field(default_factory=dict)
    """Why each node of the host is there."""

    def __post_init__(self) -> None:
        self._positions = {origin: position for position, origin in enumerate(self.nodes)}

    def positions(self, origins: Iterable[tuple[str, str]]) -> list[int]:
        return sorted({self._positions[Origin(*origin)] for origin in origins if origin in self._positions})

    def sources(self, op: Operation) -> list[int]:
        """The nodes that an op of any stage came from."""
        return self.positions(provenance.origins(op.location))

    def note(self, made: Iterable[Remark]) -> None:
        found = ((note, self.positions(provenance.origins(location))) for location, note in made)
        self.remarks += [remark for remark in found if remark[0].topic is not Topic.KEEP or remark not in self.remarks]

    def note_parts(self, back_end: str, parts: Mapping[str, ModuleOp], declined: Mapping[str, str]) -> None:
        """Take in a partition of the module whose nodes these are."""
        self.back_end = back_end
        for name, part in parts.items():
            # Each part has its own copy of a constant, which does not make the constant's node a member.
            computing = (op for op in part.walk() if op.results and not is_constant(op))
            self.parts[name] = sorted({node for op in computing for node in self.sources(op)})
        self.declined = {node: declined[name] for node, (name, _) in enumerate(self.nodes) if name in declined}


def is_constant(owner: Operation | Block) -> bool:
    return isinstance(owner, onnx.ConstantOp | torch.ConstantOp | arith.ConstantOp)


def _nodes(module: ModuleOp) -> Iterator[onnx.OnnxOp]:
    return (op for op in module.walk() if isinstance(op, onnx.OnnxOp) and not isinstance(op, onnx.ConstantOp))


def _label(module: ModuleOp) -> list[Origin]:
    """Give each node a location of its own: names may repeat, and the nodes of a function have their caller's."""
    seen = Counter[str]()
    labels = []
    for position, op in enumerate(_nodes(module)):
        given = provenance.origins(op.location)
        name = stem = given[-1].name if given else f"{op.op_type}_{position}"
        while name in seen:
            seen[stem] += 1
            name = f"{stem}#{seen[stem]}"
        seen[name] += 1
        op.location = provenance.node_location(name, op.op_type)
        labels.append(Origin(name, op.op_type))
    return labels


def _connected(links: Iterable[list[int]]) -> list[list[int]]:
    """The sets that the links join."""
    sets: dict[int, list[int]] = {}
    for link in filter(None, links):
        members = [sets.setdefault(node, [node]) for node in link]
        largest = max(members, key=len)
        for other in members:
            if sets[other[0]] is not largest:
                largest += other
                sets.update(dict.fromkeys(other, largest))
    return sorted(sorted(members) for members in {id(members): members for members in sets.values()}.values())


def _fixes(account: Account, module: ModuleOp, history: History) -> list[Group]:
    rewrites: dict[int, list[tuple[int, str]]] = defaultdict(list)
    links = [account.positions(event.nodes) for event in history.applied]
    for order, (event, link) in enumerate(zip(history.applied, links)):
        for node in link:
            rewrites[node].append((order, event.rewrite))
    results: dict[int, list[str]] = defaultdict(list)
    kept = set()
    for op in _nodes(module):
        if own := account.sources(op):
            kept.update(own)
            results[own[-1]].append(op.op_type)
        if own and own[-1] in rewrites:
            # What was folded into a constant of a rewritten node is part of the same story.
            constants = (x.owner for x in op.operands if isinstance(x.owner, onnx.ConstantOp) and x.has_one_use())
            links += [own + account.sources(constant) for constant in constants]
    groups = []
    for members in _connected(links):
        names = [name for _, name in sorted(event for node in members for event in rewrites[node])]
        becomes = [op_type for node in members for op_type in results[node]]
        groups.append(Group(Kind.FIXABLE, members, becomes, list(dict.fromkeys(names))))
    dead = sorted(set(range(len(account.nodes))) - kept - {node for group in groups for node in group.nodes})
    return groups + [Group(Kind.FIXABLE, [node], [], [DEAD_CODE]) for node in dead]


def _fusions(account: Account, module: ModuleOp, survivors: set[int]) -> tuple[list[Group], dict[int, list[str]]]:
    """The `torch` ops that stand for several nodes of the optimised file, and the other ops of each node."""
    groups: list[Group] = []
    spelled: dict[int, list[str]] = defaultdict(list)
    for op in module.walk():
        own = account.sources(op) if isinstance(op, torch.TorchOp | torch.ExternalOp) else []
        if name := kept_name(op):
            groups.append(Group(Kind.KEPT, own, [f"a call of {name}"], []))
        elif len(survivors.intersection(own)) < 2:
            for node in own:
                spelled[node].append(op.name)
        elif not isinstance(op, torch.reshape.op):
            # The reshape that lines an Axpy's scale up with the channels is only indexing.
            scale = op.operands[0]
            if isinstance(op, torch.axpy.op) and isinstance(scale.owner, torch.reshape.op) and scale.has_one_use():
                own = sorted({*own, *account.sources(scale.owner)})
            groups.append(Group(Kind.FUSED, own, [op.name], []))
    return groups, spelled


def open_account(module: ModuleOp, *, is_of_program: bool) -> Account:
    """The nodes of an `onnx`-stage module, or those of a PyTorch program that have left an op, before any pass."""
    if not is_of_program:
        return Account(_label(module), optimizer.census(module, exported=False).nodes["Constant"])
    nodes = dict.fromkeys(origin for op in module.walk() for origin in provenance.origins(op.location))
    return Account([node for node in nodes if node.op_type not in _PORTS], constants=0, is_of_program=True)


def follow(
    account: Account, module: ModuleOp, disable: Iterable[str] = (), opset: int | None = None, keep: Sequence[str] = ()
) -> None:
    """Fill in the account of a module, which is left at the `torch` stage unless the account is `blocked`."""
    with remarks.collected() as absent:
        if keep:
            keep_ops(module, keep)
    if account.is_of_program:
        _follow_fusions(account, module, set(range(len(account.nodes))), absent)
        return
    history = History()
    optimizer.rewrite(module, disable, opset, history)
    account.nodes_after = optimizer.census(module, exported=True).nodes.total()
    account.groups = _fixes(account, module, history)
    alive: dict[Operation, int] = {op: own[-1] for op in _nodes(module) if (own := account.sources(op))}
    account.misses = [Miss(name, alive[op], *why) for (op, name), why in history.declined.items() if op in alive]
    _follow_fusions(account, module, set(alive.values()), absent)


def _follow_fusions(account: Account, module: ModuleOp, survivors: set[int], earlier: Iterable[Remark]) -> None:
    with remarks.collected() as made:
        try:
            for current in pipeline.passes_to("torch", Options()):
                current.apply(Context(), module)
        except UnspoolError as error:
            account.blocked = str(error)
    account.note([*earlier, *made])
    fused, spelled = ([], {}) if account.blocked else _fusions(account, module, survivors)
    account.groups += fused
    others = sorted(set(range(len(account.nodes))) - {node for group in account.groups for node in group.nodes})
    account.groups += [Group(Kind.ONE_TO_ONE, [node], spelled.get(node, []), []) for node in others]


def add_remarks(account: Account, module: ModuleOp, progress: Progress | None = None) -> None:
    """Lower a copy of the module that `follow` left, and note what the passes decline on the way."""
    if account.blocked:
        return
    # A model that needs an input's value, say, stops early; the remarks up to there still hold.
    with remarks.collected() as made, suppress(UnspoolError):
        pipeline.run_pipeline(module.clone(), "loops", progress=progress)
    account.note(made)
