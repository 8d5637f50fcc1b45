"""The project's own registry. It is slow to read and to build, so tests share it and change nothing in it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from inference_index.advice.from_registry import results_from
from inference_index.checks.run import audit
from inference_index.store.load import load
from inference_index.store.tree import FolderTree

PROJECT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def project_audit():
    return audit(load(FolderTree(PROJECT)))


@pytest.fixture(scope="session")
def project_results(project_audit):
    return results_from(project_audit.readings)


@pytest.fixture(scope="session")
def project_build(tmp_path_factory):
    """The folder of the built site. The first xdist worker to ask builds it, and the others wait."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    site = folder / "project-site"
    with FileLock(folder / "project-site.lock"):
        if not (site / "index.html").exists():  # a build writes it last
            command = [sys.executable, "-m", "inference_index", "build", "--root", PROJECT, "--out", site]
            subprocess.run(command, check=True)
    return site
