"""The flags that several commands share, and what they stand for."""

from __future__ import annotations

import argparse
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from unspool.dialects.core.errors import UnspoolError, quoted, require_known
from unspool.passes.targets.processors import PRESETS
from unspool.tools.terminal import progress

if TYPE_CHECKING:
    from unspool.api.model import Model
    from unspool.frontends.model_files import ModelLike
    from unspool.runtime.values import Value, ValueInfo


def _named(text: str) -> tuple[str, str]:
    name, equals, rest = text.rpartition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{quoted(text)} does not start with an input's name and '='")
    return name, rest


def named_shape(text: str) -> tuple[str, tuple[int | None, ...]]:
    name, sizes = _named(text)
    if not re.fullmatch(r"(([0-9]{1,18}|\?|-1)([x,](?!$)|$))*", sizes):
        raise argparse.ArgumentTypeError(f"{quoted(sizes)} is not a shape such as 1x3x224x224 or ?x128")
    return name, tuple(int(size) if size.isdecimal() else None for size in re.split("[x,]", sizes) if size)


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not a positive integer")
    return int(text)


def add_size_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    sizes = "fix an input's sizes; ? leaves one open"
    add("--shape", metavar="NAME=1x3x224x224", type=named_shape, action="append", default=[], help=sizes)
    add("--ignore-size-names", action="store_true", help="take no two input sizes as equal, whatever their names")


class _Lists(list[str]):
    """Choices of which several may be given, with commas between them."""

    def __contains__(self, text: object) -> bool:
        return {name.strip() for name in str(text).split(",")} <= set(self)


def add_compilation_flags(parser: argparse.ArgumentParser, *, several_cpus: bool = False) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="an .onnx file, or .mlir of any stage")
    add_size_flags(parser)
    values = "fix an input's value: 2, 0,-1, [[1,2]] or a file"
    add("--value", metavar="NAME=VALUE", type=_named, action="append", default=[], help=values)
    tuning = f"tune for host (default), {', '.join(PRESETS)}"
    if several_cpus:
        add(
            "--cpu",
            choices=_Lists(["host", *PRESETS]),
            metavar="CPU,...",
            help=f"{tuning}; a library with several picks the best",
        )
    else:
        add("--cpu", choices=["host", *PRESETS], metavar="CPU", help=tuning)
    add("--exact", action="store_true", help="change rounding by no more than reordering does")
    add("--bfloat16", action="store_true", help="round the factors of products to bfloat16, where that is faster")
    add("--plain", action="store_true", help="compile every op through plain loops")


def add_keep_flag(parser: argparse.ArgumentParser) -> None:
    names = "keep these ONNX ops or composites whole, as calls: attention,gelu,Conv"
    parser.add_argument("--keep", metavar="NAME[,NAME...]", action="append", default=[], help=names)


def add_running_flags(parser: argparse.ArgumentParser) -> None:
    add_compilation_flags(parser)
    add = parser.add_argument
    kinds = "an input: .npy, .npz, .pb or a picture; without NAME, the next in order"
    add("-i", "--input", metavar="[NAME=]FILE", action="extend", nargs="+", default=[], help=kinds)
    add("-t", "--threads", metavar="N", type=positive, help="how many threads to use (default: all that are allowed)")
    add("--no-cache", action="store_true", help="neither read nor write the cache of compiled models")


def find(name: str, infos: Sequence[ValueInfo], role: str) -> ValueInfo:
    by_name = {info.name: info for info in infos}
    require_known(role, [name], by_name)
    return by_name[name]


def _value(text: str, info: ValueInfo) -> Value:
    from unspool.runtime.values import checked
    from unspool.tools.data_files import read_value

    try:
        numbers = json.loads(text if text.startswith("[") else f"[{text}]")
    except ValueError:
        if not Path(text).suffix:
            raise UnspoolError(f"the value {quoted(text)} for {quoted(info.name)} is not numbers or a file") from None
        return checked(read_value(Path(text), info), info)
    if len(numbers) == 1 and not text.startswith("["):
        numbers = numbers[0]
        for _ in info.shape or ():
            numbers = [numbers]
    return checked(numbers, info)


def fixed_values(options: argparse.Namespace, inputs: Callable[[], Sequence[ValueInfo]]) -> dict[str, Value]:
    infos = inputs() if options.value else ()
    return {name: _value(text, find(name, infos, "input")) for name, text in options.value}


def compiler(
    options: argparse.Namespace, *, shows_progress: bool = True
) -> tuple[Callable[[ModelLike], Model], dict[str, Value]]:
    """A function that compiles a source as the flags say, and the values that they fix."""
    from unspool.api.compiling import compile

    def declared_inputs() -> list[ValueInfo]:
        from unspool.driver import compilation
        from unspool.frontends import loading

        return compilation.inputs_of(loading.load(options.model))

    values = fixed_values(options, declared_inputs)

    def compile_source(source: ModelLike) -> Model:
        with progress() as report:
            return compile(
                source,
                dict(options.shape),
                options.threads,
                values=values,
                cpu=options.cpu,
                exact=options.exact,
                tuned=not options.plain,
                bfloat16=options.bfloat16,
                ignore_size_names=options.ignore_size_names,
                cache=not options.no_cache,
                progress=report if shows_progress else None,
            )

    return compile_source, values
