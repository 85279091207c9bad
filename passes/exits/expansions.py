"""The primitives that are spelled with others where a dialect has no op for them."""

from __future__ import annotations

from unspool.passes.exits import elementary, ordered, windows

EXPANSIONS = {**elementary.expands, **ordered.expands, **windows.expands}
