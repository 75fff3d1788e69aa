import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """The folder with `data/` and `files/`, the public tables that the project does not ship."""
    folder = os.environ.get("BMAFOREST_REFERENCE_DATA")
    if not folder:
        pytest.skip("BMAFOREST_REFERENCE_DATA is not set")
    return Path(folder).resolve()
