import os

import pytest

from unspool.passes.rewriting import extensions


@pytest.fixture(autouse=True, scope="session")
def _no_cache_on_disk():
    """Tests compile what they test, and leave the user's cache alone. Those of the cache name a folder of their own."""
    os.environ["UNSPOOL_CACHE"] = "off"


@pytest.fixture(autouse=True)
def _claims_of_extensions_are_undone(monkeypatch):
    monkeypatch.setattr(extensions, "_claims", set(extensions._claims))
    monkeypatch.setattr(extensions, "_classes", dict(extensions._classes))
    monkeypatch.setattr(extensions, "_lowerings", {key: list(found) for key, found in extensions._lowerings.items()})
