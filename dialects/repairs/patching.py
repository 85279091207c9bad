"""Replaces members of xDSL's classes."""


def patch(kind: type, **members: object) -> None:
    for name, member in members.items():
        setattr(kind, name, member)
