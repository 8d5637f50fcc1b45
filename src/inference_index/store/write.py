"""Writing files whole, all or none, one writer at a time."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from inference_index.errors import RegistryError

LOCK_FILE = ".index.lock"

Changes = Mapping[str, bytes | None]  # by path from the root; None removes the file


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Hold this from reading the registry to writing it, so that two commands at once lose nothing."""
    with FileLock(root / LOCK_FILE, is_singleton=True):
        yield


def pending(root: Path, changes: Changes) -> Changes:
    """The changes that would change something."""
    return {path: content for path, content in changes.items() if _differs(_inside(root, path), content)}


def write_files(root: Path, changes: Changes) -> list[str]:
    """Apply the pending changes, and return their paths.

    Every file is staged before any is replaced, so a full disk changes nothing. Files are then replaced in the order
    given: put a record before the ones that name it, so that a kill leaves no dangling reference.
    """
    todo = pending(root, changes)
    # The staged name is fixed, so a rerun takes over what a killed command left behind.
    staged = {path: _staged(root / path) for path, content in todo.items() if content is not None}
    try:
        for path, draft in staged.items():
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.unlink(missing_ok=True)
            draft.write_bytes(todo[path] or b"")
        for path in todo:
            if path in staged:
                os.replace(staged[path], root / path)
            else:
                (root / path).unlink()
                with suppress(OSError):
                    (root / path).parent.rmdir()
    finally:
        for draft in staged.values():
            with suppress(OSError):
                draft.unlink()
    return list(todo)


def _staged(file: Path) -> Path:
    return file.with_name(f".{file.name}.tmp")


def _inside(root: Path, path: str) -> Path:
    if not (root / path).resolve().is_relative_to(root.resolve()):
        raise RegistryError(f"{path} leads outside the registry, so nothing was written.")
    return root / path


def _differs(file: Path, content: bytes | None) -> bool:
    return (file.read_bytes() if file.is_file() else None) != content
