import os

import pytest


@pytest.fixture(autouse=True, scope="session")
def _no_cache_on_disk():
    """Tests compile what they test, and leave the user's cache alone. Those of the cache name a folder of their own."""
    os.environ["UNSPOOL_CACHE"] = "off"
