"""The public interface is the one in interface.txt. A line goes only with an upgrade step in the changelog."""

import argparse
import dataclasses
import enum
import inspect
from pathlib import Path

import unspool
from unspool.dialects import torch
from unspool.passes import PASSES, onnx_rewrites
from unspool.passes.onnx_rewrites.registry import rule_set
from unspool.tools import main, opt


def parameters(name, function):
    """One line for each parameter, so that a new optional one only adds a line."""
    yield name
    for position, found in enumerate(inspect.signature(function).parameters.values()):
        place = position if found.kind is found.POSITIONAL_OR_KEYWORD else found.kind.description
        default = "" if found.default is found.empty else f" = {found.default!r}"
        if found.name != "self":
            yield f"{name}: {found.name}{default} ({place})"


def described(name, member):
    if inspect.isfunction(member):
        yield from parameters(name, member)
        return
    yield name
    if inspect.isclass(member) and issubclass(member, enum.Enum):
        yield from (f"{name}.{value.name}" for value in member)
    elif inspect.isclass(member) or inspect.ismodule(member):
        for key in getattr(member, "__all__", vars(member)):
            if not key.startswith("_") or key == "__call__":
                inner = getattr(member, key)
                yield from described(f"{name}.{key}", inner) if inspect.isfunction(inner) else [f"{name}.{key}"]


def flags(name, parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            continue
        for flag in action.option_strings or [action.dest]:
            yield f"{name} {flag}"
            yield from (f"{name} {flag} {choice}" for choice in action.choices or ())


def interface():
    for module in (unspool, onnx_rewrites):
        for name in module.__all__:
            yield from described(f"{module.__name__}.{name}", getattr(module, name))
    for definition in torch.DEFINITIONS.values():
        if definition.op in torch.TORCH.operations:
            yield from parameters(f"torch.{definition.name}", definition.rule)
    for name, load in PASSES.items():
        yield f"pass {name}"
        yield from (f"pass {name}{{{field.name}}}" for field in dataclasses.fields(load()))
    for rules in rule_set().by_root.values():
        yield from (f"rewrite {rule.name}" for rule in rules if rule.function.__module__.startswith("unspool."))
    for command in main.COMMANDS:
        (commands,) = (a for a in main._parser(command)._actions if isinstance(a, argparse._SubParsersAction))
        yield from flags(f"unspool {command}", commands.choices[command])
    yield from flags("unspool-opt", opt._parser())


def test_the_interface_is_the_pinned_one():
    pinned, found = set(Path(__file__).with_name("interface.txt").read_text().splitlines()), set(interface())
    assert sorted(pinned - found) == [], "these were public, and are gone"
    assert sorted(found - pinned) == [], "these are new: pin them, or keep them private"
