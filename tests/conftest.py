import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def corpus():
    """Other people's records and tool output, which the project tests against but does not hold."""
    folder = os.environ.get("INDEX_CORPUS")
    if not folder:
        pytest.skip("set INDEX_CORPUS to a folder of real records and tool output")
    return Path(folder).resolve()
