import gc
import json
import os
import tempfile
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from project_registry import project_audit, project_build, project_results  # noqa: F401
from small_catalogue import small_catalogue, whole_catalogue  # noqa: F401
from synthetic import Synthetic

# As `index` itself does. At Python's default, the collector takes a third of the time that reading a registry does.
gc.set_threshold(200_000, 20, 100)


@pytest.fixture(scope="session", autouse=True)
def own_temporary_folder():
    """What commands leave in it, such as the lock of each build, goes when the tests end."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", folder)
        patch.setattr(tempfile, "tempdir", folder)
        yield


@pytest.fixture(scope="session")
def corpus():
    """Other people's records and tool output, which the project tests against but does not hold."""
    folder = os.environ.get("INDEX_CORPUS")
    if not folder:
        pytest.skip("set INDEX_CORPUS to a folder of real records and tool output")
    return Path(folder).resolve()


@pytest.fixture
def registry(tmp_path):
    return Synthetic(tmp_path / "registry of 结果")


@pytest.fixture(autouse=True)
def plain_git(monkeypatch):
    """Tests commit under their own name, whatever the user's git settings are."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.org")


@pytest.fixture(scope="session")
def v1_errors(corpus):
    """A function that lists what the public v1 schemas refuse under a root."""
    schemas = {file.name: json.loads(file.read_text()) for file in (corpus / "v1-schemas").glob("*.json")}
    known = Registry().with_resources((each["$id"], Resource.from_contents(each)) for each in schemas.values())

    def errors(root):
        for file in sorted((root / "registry").rglob("*.json")):
            folder = file.relative_to(root).parts[1]
            name = {"collections": "index", "recipes": "index-recipes"}.get(file.stem) if folder == "index" else folder
            if schema := schemas.get(f"{name}.schema.json"):
                for error in Draft202012Validator(schema, registry=known).iter_errors(json.loads(file.read_bytes())):
                    yield file.stem, error.message

    return lambda root: list(errors(root))
