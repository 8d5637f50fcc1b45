"""The files of a run, from a folder or a tar archive. Nothing is unpacked, so no member can land anywhere."""

import hashlib
import lzma
import os
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from io import FileIO
from pathlib import Path, PureWindowsPath
from typing import IO, Any, cast

from inference_index import limits
from inference_index.errors import RegistryError

_HEADER_BYTES = 128 * limits.MIB  # all together; a usual member has 1.5 KiB


@dataclass(frozen=True)
class Member:
    path: str
    size: int
    modified: float
    open: Callable[[], AbstractContextManager[IO[bytes]]] | None  # None for a link or a device, which is never followed

    def read(self) -> bytes:
        if not self.open:
            raise RegistryError("it is a link or a special file")
        if self.size > limits.IMPORT_BYTES:
            raise RegistryError(f"it is over the limit of {limits.IMPORT_BYTES // limits.MIB} MiB")
        with self.open() as file:
            return file.read(self.size)


def sha256_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def visit(run: Path, take: Callable[[Member], None]) -> None:
    """Give each file to `take` in turn, within the limits on an archive."""
    total = 0
    try:
        for count, member in enumerate(_in_folder(run) if run.is_dir() else _in_tar(run), 1):
            total += member.size
            if count > limits.ARCHIVE_MEMBERS:
                raise RegistryError(f"{run.name} holds more than the limit of {limits.ARCHIVE_MEMBERS:,} files.")
            if total > limits.ARCHIVE_BYTES:
                limit = limits.ARCHIVE_BYTES // limits.MIB
                raise RegistryError(f"{run.name} holds more than the limit of {limit:,} MiB once unpacked.")
            take(member)
    except (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, RecursionError):
        raise RegistryError(
            f"{run.name} is not a tar archive, or is damaged or cut short. Give a folder, or a .tar, .tar.gz, "
            ".tar.bz2 or .tar.xz file."
        ) from None


def _in_folder(run: Path) -> Iterator[Member]:
    run = run.resolve()
    for folder, folders, names in os.walk(run):
        folders.sort()
        for file in (Path(folder, name) for name in sorted(names)):
            stat, plain = file.lstat(), file.is_file() and not file.is_symlink()
            # The folder's own name is kept, since it may be the mode's.
            path = file.relative_to(run.parent).as_posix()
            yield Member(path, stat.st_size, stat.st_mtime, partial(FileIO, file) if plain else None)


class _Header(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """tarfile's hook for subclasses. It reads an extended header whole, whatever size that claims."""
        if self.size < 0 or (self.type not in tarfile.REGULAR_TYPES and self.size > limits.MIB):
            raise tarfile.ReadError("oversized header")
        return super()._proc_member(archive)  # type: ignore[misc]


def _in_tar(run: Path) -> Iterator[Member]:
    with tarfile.open(run, tarinfo=_Header) as archive:
        header_bytes = 0
        while header := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # tarfile would keep every header
            header_bytes += header.offset_data - header.offset
            if header_bytes > _HEADER_BYTES or len(header.name) > 4096 or len(header.pax_headers) > 1000:
                raise RegistryError(f"{run.name} has names or headers far over the limits of any file system.")
            name = PureWindowsPath(header.name)  # reads both kinds of slash, and drives
            if name.anchor or ".." in name.parts:
                raise RegistryError(f"{run.name} holds {header.name[:200]!r}, which leads outside its folder.")
            opener = cast(Callable[[], IO[bytes]], partial(archive.extractfile, header))
            yield Member(name.as_posix(), header.size, header.mtime, opener if header.isfile() else None)
