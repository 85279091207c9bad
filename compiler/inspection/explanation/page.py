"""An account as one self-contained page: a summary, the graph, and the stages side by side."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from importlib.resources import files

from xdsl.dialects.builtin import ModuleOp

from unspool import pipeline
from unspool.dialects.core import kept
from unspool.dialects.core.errors import UnspoolError, printable
from unspool.inspection.explanation import costs
from unspool.inspection.explanation.account import Account, Kind
from unspool.inspection.explanation.costs import MakeInputs, Measurement
from unspool.inspection.explanation.folding import Item, fold
from unspool.inspection.explanation.listings import listing
from unspool.inspection.explanation.pictures import Picture, pictures
from unspool.inspection.explanation.report import headline, refusals
from unspool.inspection.explanation.wiring import Result, Wiring

Data = dict[str, object]
_STAGES = ("torch", "linalg", "loops")
_SCRIPTS = ("elements.js", "model.js", "tree.js", "summary.js", "graph.js", "stages.js", "page.js")
"""They are joined into one script, so each can use what the earlier ones define."""


def _lower_and_time(
    account: Account, module: ModuleOp, make_inputs: MakeInputs | None
) -> tuple[list[Data], Measurement, list[str]]:
    """The text of each stage and the times, as far as the model gets, and notes on why it gets no further."""
    stages: list[Data] = []
    if account.blocked:
        return stages, Measurement(), [account.blocked]
    try:
        for stage in _STAGES:
            if stage != "torch":
                pipeline.run_pipeline(module, stage)
            stages.append(listing(stage, module, account))
    except UnspoolError as error:
        return stages, Measurement(), [f"A stage is missing: {error}"]
    if make_inputs is None:
        return stages, Measurement(), []
    if kept.declarations(module):
        return stages, Measurement(), ["The model is not timed, since its kept ops have no functions here."]
    try:
        return stages, costs.measure(module, account, make_inputs), []
    except UnspoolError as error:
        return stages, Measurement(), [f"The model could not be timed: {error}"]


def _picture_data(picture: Picture, ids: Mapping[Item, int]) -> Data:
    layout = picture.layout
    boxes = zip(picture.boxes, layout.blocks)
    return {
        "module": ids[picture.module],
        "bounds": layout.bounds,
        "frames": [[ids[frame], place] for frame, place in zip(picture.frames, layout.frames)],
        "boxes": [[ids[box.item], place, box.side.value, picture.results.get(box)] for box, place in boxes],
        "arrows": [[*arrow, points] for arrow, points in zip(picture.arrows, layout.arrows)],
    }


def _graph_data(account: Account, wiring: Wiring) -> Data:
    """The page numbers its items as the wiring does its vertices, and the modules after those, the root first."""
    root = fold([node.name for node in account.nodes], wiring.modules)
    nodes = {item.vertex: item for item in root.walk()}
    vertices = [nodes[node] for node in range(len(account.nodes))]
    for info in (*wiring.inputs, *wiring.outputs):
        vertices.append(Item(info.name, vertex=len(vertices)))
    modules = [item for item in root.walk() if item.vertex is None]
    ids = {item: position for position, item in enumerate((*vertices, *modules))}
    return {
        "labels": [printable(item.label) for item in ids],
        "children": [[ids[child] for child in module.children] for module in modules],
        "inputs": [str(info) for info in wiring.inputs],
        "outputs": [str(info) for info in wiring.outputs],
        "weights": wiring.weight_bytes,
        "pictures": [_picture_data(picture, ids) for picture in pictures(root, vertices, wiring.links)],
    }


def _result_data(wiring: Wiring, result: Result) -> Data:
    return {"dtype": result.dtype.name, "sizes": [printable(wiring.show_size(size)) for size in result.shape]}


def _account_data(account: Account) -> Data:
    groups = [
        {
            "kind": group.kind.name,
            "label": group.kind.value,
            "nodes": group.nodes,
            "by": group.rewrites,
            "text": printable(headline(account, group)),
            "vanishes": group.kind is Kind.FIXABLE and not group.becomes,
        }
        for group in account.groups
    ]
    return {
        "nodes": [[printable(name), printable(op_type)] for name, op_type in account.nodes],
        "nodesAfter": None if account.is_of_program else account.nodes_after,
        "groups": groups,
        "misses": [miss[:3] for miss in account.misses if miss.came_close],
        "backEnd": account.back_end and printable(account.back_end),
        "parts": [[printable(name), nodes] for name, nodes in account.parts.items()],
        "refusals": list(refusals(account).items()),
    }


def _cost_data(account: Account, measurement: Measurement, results: Mapping[int, Result]) -> Data:
    seconds = costs.seconds_of_nodes(account, measurement.kernels)
    remarks = costs.ranked_remarks(account, seconds, results)
    return {
        "seconds": seconds,
        "threads": measurement.threads,
        "kernels": [kernel._asdict() for kernel in measurement.kernels],
        "remarks": [remark._asdict() | {"note": printable(str(remark.note))} for remark in remarks],
    }


def _filled(data: Data, stages: list[Data]) -> str:
    def read(name: str) -> str:
        return (files(__package__) / name).read_text("utf-8")

    def embedded(value: object) -> str:
        # With no "<" in it, no name can end the element that holds the data.
        return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")

    slots = {
        "STYLE": read("page.css"),
        "SCRIPT": "\n".join(map(read, _SCRIPTS)),
        "DATA": embedded(data),
        "STAGES": embedded(stages),
    }
    # All slots are filled in one pass, so nothing is replaced within a name.
    return re.sub(r"/\*([A-Z]+)\*/", lambda slot: slots[slot[1]], read("page.html"))


def render(title: str, account: Account, wiring: Wiring, module: ModuleOp, make_inputs: MakeInputs | None) -> str:
    """The page for an account and the module that `follow` left, which is lowered further and timed on these inputs."""
    stages, measurement, notes = _lower_and_time(account, module, make_inputs)
    results = wiring.results(measurement.shapes)
    data = {
        "title": printable(title),
        "notes": notes,
        **_account_data(account),
        "timedShapes": [measurement.shapes.get(info.name) for info in wiring.inputs],
        "results": {vertex: _result_data(wiring, result) for vertex, result in results.items()},
        **_graph_data(account, wiring),
        **_cost_data(account, measurement, results),
    }
    return _filled(data, stages)
