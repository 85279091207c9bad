"""The name under which every pickled model asks to be restored."""

from unspool.api.compiling import restore

__all__ = ["restore"]
