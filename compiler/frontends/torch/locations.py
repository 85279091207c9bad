"""Where a node came from: the path of its module, its operator, and the line of the user's source."""

from __future__ import annotations

import os
import re

import torch as pytorch
from xdsl.dialects.builtin import LocationAttr

from unspool.dialects.core import provenance
from unspool.frontends.torch.decompositions import name_of

_FRAME = re.compile(r'File "(.*)", line (\d+)')
_OWN_FILES = re.compile(rf"(^|.*{re.escape(os.sep)}(site|dist)-packages{re.escape(os.sep)})torch{re.escape(os.sep)}|<")
"""PyTorch's, on any machine, and those that it generates."""


def _source_line(node: pytorch.fx.Node) -> tuple[str, int] | None:
    frames = [(file, int(line)) for file, line in _FRAME.findall(node.meta.get("stack_trace") or "")]
    users = [frame for frame in frames if not _OWN_FILES.match(frame[0])]
    return next(reversed(users or frames), None)


def location_of(node: pytorch.fx.Node) -> LocationAttr:
    modules = list((node.meta.get("nn_module_stack") or {}).values())
    path = modules[-1][0] if modules else ""
    name = f"{path}/{node.name}" if path else node.name
    packet = ".".join(name_of(node.target).split(".")[:2])
    return provenance.node_location(name, packet, _source_line(node))
