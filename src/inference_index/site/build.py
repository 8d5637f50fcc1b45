"""Writing the site into a folder: only what changed, each file whole, on several cores."""

import gc
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import get_context, parent_process
from pathlib import Path
from threading import Thread

from inference_index.checks.run import audit
from inference_index.errors import RegistryError
from inference_index.site.context import Site
from inference_index.site.routes import all_routes
from inference_index.store.load import load
from inference_index.store.tree import DATA_FOLDERS, FolderTree
from inference_index.store.write import write_files

# Marks a folder as ours, and lists the files in it that builds made.
MARKER = ".inference-index-site"
_BATCH = 200
_FILES_A_WORKER = 1000  # below this, starting a worker costs more than it saves

# A forked worker inherits these; a spawned one reads the registry for itself.
_routes: dict[str, Callable[[], bytes]] = {}


@dataclass(frozen=True)
class Built:
    pages: int
    written: int
    removed: int


def build(site: Site, out: Path, jobs: int | None = None, progress: Callable[[int, int], None] | None = None) -> Built:
    out = out.resolve()
    earlier = _claim(out, site.root)
    routes = all_routes(site)
    present = set(os.listdir(out)) if earlier else set()
    for path in routes.keys() - earlier:
        if path.partition("/")[0] in present and os.path.lexists(f"{out}/{path}"):
            raise RegistryError(f"{out / path} was not made by `index build`, and is in the way. Move it.")
    _mark(out, routes.keys() | earlier)
    # The home page comes last, so that it never leads to a page that a killed build has yet to write.
    paths = sorted(routes, key=lambda path: path == "index.html")
    batches = [paths[start : start + _BATCH] for start in range(0, len(paths), _BATCH)]
    jobs = jobs or max(1, min(os.cpu_count() or 1, 8, len(paths) // _FILES_A_WORKER))
    written = 0
    _routes.update(routes)
    try:
        for done, count in enumerate(_write_batches(site, out, batches, jobs), 1):
            written += count
            if progress:
                progress(done, len(batches))
    finally:
        _routes.clear()
    removed = sum(_remove(out, path) for path in earlier - routes.keys())
    _mark(out, set(routes))
    return Built(sum(path.endswith(".html") for path in paths), written, removed)


def _claim(out: Path, root: Path) -> set[str]:
    """The files that earlier builds made in `out`. Refuses a folder that holds anything else's work."""
    if root.is_relative_to(out) or any(out.is_relative_to(root / folder) for folder in DATA_FOLDERS):
        raise RegistryError(f"{out} holds the registry's own files. Choose another --out.")
    if (out / MARKER).is_file():
        return set((out / MARKER).read_text("utf-8").split("\n")) - {""}
    if out.exists() and (not out.is_dir() or set(os.listdir(out)) - {f".{MARKER}.tmp"}):
        raise RegistryError(f"{out} was not made by `index build`, so it is left alone. Choose an empty or new --out.")
    return set()


def _mark(out: Path, names: set[str]) -> None:
    write_files(out, {MARKER: "".join(f"{name}\n" for name in sorted(names)).encode()})


def _write_batches(site: Site, out: Path, batches: list[list[str]], jobs: int) -> Iterable[int]:
    if jobs == 1:
        yield from (_write(str(out), batch) for batch in batches)
        return
    site.prepare()
    gc.freeze()  # or the collector would touch, and so copy, all that the workers share
    try:
        with ProcessPoolExecutor(jobs, get_context(), _start_worker, (site.root,)) as pool:
            yield from pool.map(_write, [str(out)] * len(batches), batches)
    except BrokenProcessPool:
        raise RegistryError("A worker was killed, perhaps for lack of memory. Try --jobs 1.") from None
    finally:
        gc.unfreeze()


def _start_worker(root: Path) -> None:
    def leave_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    Thread(target=leave_with_parent, daemon=True).start()
    if not _routes:
        _routes.update(all_routes(Site(audit(load(FolderTree(root))), root)))


def _write(out: str, paths: list[str]) -> int:
    written = 0
    for path in paths:
        content, target = _routes[path](), f"{out}/{path}"
        folder, _, name = target.rpartition("/")
        try:
            with open(target, "rb") as file:
                if file.read() == content:
                    continue
        except FileNotFoundError:
            os.makedirs(folder, exist_ok=True)
        with open(draft := f"{folder}/.{name}.tmp", "wb") as file:
            file.write(content)
        os.replace(draft, target)
        written += 1
    return written


def _remove(out: Path, path: str) -> bool:
    """Removes a stale file, and the folders that this leaves empty."""
    file = out / path
    if not (file.is_file() and file.resolve().is_relative_to(out)):
        return False
    file.unlink()
    with suppress(OSError):  # the folder holds more; at the latest the marker stops this
        os.removedirs(file.parent)
    return True
