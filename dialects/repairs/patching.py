"""Replaces members of xDSL's classes."""

from typing import Any


def patch(kind: type, **members: Any) -> None:
    for name, member in members.items():
        setattr(kind, name, member)
