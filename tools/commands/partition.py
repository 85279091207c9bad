"""`unspool partition`."""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from unspool.dialects.core.errors import UnspoolError, printable, quoted
from unspool.files import require_spared, write_atomically
from unspool.frontends.model_files import ModelFile
from unspool.options import EXITS, listed_names
from unspool.tools.arguments import add_size_flags, positive

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

EXAMPLES = """\
unspool partition model.onnx --for tosa --shape image=1x3x224x224 -o split
unspool partition model.onnx --for Conv,Relu,Add --least 3 -o split
unspool compile split/host.mlir -o host.so
"""

_HOST = "host.mlir"
_REASONS = "declined.json"
_MOST_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="an .onnx or .pt2 file, or .mlir of the onnx or the torch stage")
    add("--for", dest="supports", metavar="tosa|stablehlo|OP[,OP...]", required=True, help="what the back end takes")
    add("-o", "--output", metavar="FOLDER", type=Path, required=True, help="for the host, the parts and the reasons")
    add("--stage", choices=("onnx", "torch"), help="default: onnx if ONNX's ops are named, else torch")
    add("--least", metavar="N", type=positive, default=1, help="leave a part of fewer ops on the host")
    add_size_flags(parser)


def _default_stage(names: Sequence[str], module: ModuleOp) -> str:
    from unspool.pipeline import stage_of

    are_of_onnx = all(name.rpartition(".")[2][:1].isupper() and name.lower() not in EXITS for name in names)
    return "onnx" if are_of_onnx and stage_of(module) == "onnx" else "torch"


def _require_no_stale_parts(folder: Path, names: Collection[str]) -> None:
    """They would be taken for parts of this model, and are not this command's to delete."""
    if stale := sorted(path.name for path in folder.glob("part_*.mlir") if path.name not in names):
        raise UnspoolError(f"{quoted(str(folder))} has {stale[0]} of another split; empty it, or name another folder")


def run(options: argparse.Namespace) -> int:
    from unspool import lower, partition, print_mlir
    from unspool.frontends.loading import load

    model = ModelFile.read(options.model)
    module = load(model, dict(options.shape), ignore_size_names=options.ignore_size_names)
    names = listed_names(options.supports)
    split = partition(module, names, options.stage or _default_stage(names, module), least=options.least)

    way = names[0].lower()
    texts = {
        f"{name}.mlir": print_mlir(lower(part, way) if way in EXITS else part) for name, part in split.parts.items()
    }
    texts |= {_HOST: print_mlir(split.host), _REASONS: json.dumps(split.declined, indent=2) + "\n"}
    _require_no_stale_parts(options.output, texts)
    require_spared(model.paths(), *(options.output / name for name in texts))
    try:
        options.output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UnspoolError(f"cannot make the folder {quoted(str(options.output))}: {error.strerror}") from None
    for name, text in texts.items():
        with write_atomically(options.output / name) as file:
            file.write(text.encode())

    print(f"parts: {len(split.parts):,}; nodes on the host: {len(split.declined):,}")
    for reason, count in Counter(split.declined.values()).most_common(_MOST_SHOWN):
        print(f"{count:6,}  {printable(reason)}")
    return 0
