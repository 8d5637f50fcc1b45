"""The registry before and after a branch."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from inference_index.checks.run import Audit, audit
from inference_index.config import CONFIG_FILE
from inference_index.errors import RegistryError
from inference_index.findings import LEVELS, Finding
from inference_index.store.git import Git
from inference_index.store.load import load, reload
from inference_index.store.tree import DATA_FOLDERS, FolderTree, OverlayTree, is_hidden, printable


@dataclass(frozen=True)
class Change:
    before: Audit
    after: Audit
    added: list[str]
    changed: list[str]
    removed: list[str]
    findings: list[Finding]  # only those that the change brings

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "error"]


def touched_paths(git: Git, commit: str, folders: tuple[str, ...]) -> list[str]:
    """The data files that differ between a commit and the working tree, untracked ones too."""
    tracked = git.paths("diff", "--name-only", "--no-renames", "--relative", commit, "--", *folders)
    untracked = git.paths("ls-files", "--others", "--exclude-standard", "--", *folders)
    return sorted(printable(path) for path in {*tracked, *untracked} if not any(map(is_hidden, path.split("/"))))


def read_change(root: Path, base: str) -> Change:
    """The working tree against its merge base with `base`."""
    git = Git(root)
    fork_point = git.maybe("merge-base", git.commit(base), git.commit("HEAD"))
    if not fork_point:
        raise RegistryError(f"HEAD and `{base}` share no commit. In a shallow clone, run `git fetch --unshallow`.")
    old = git.contents(fork_point, touched_paths(git, fork_point, (*DATA_FOLDERS, CONFIG_FILE)))
    tree = FolderTree(root)
    after = audit(load(tree))
    try:
        before = audit(reload(after.snapshot, OverlayTree(tree, old), set(old)))
    except RegistryError:  # the base's index.toml is broken, and this change mends it
        before = audit(reload(after.snapshot, OverlayTree(tree, old | {CONFIG_FILE: None}), set(old)))
    present = tree.paths | tree.refused.keys()
    return Change(
        before,
        after,
        added=[path for path, content in old.items() if content is None and path in present],
        changed=[path for path, content in old.items() if content is not None and path in present],
        removed=[path for path, content in old.items() if content is not None and path not in present],
        findings=_new_findings(before.findings, after.findings),
    )


def _new_findings(before: list[Finding], after: list[Finding]) -> list[Finding]:
    """An old finding is still old when rows above it move it to another line."""

    def key(finding: Finding) -> tuple[object, ...]:
        return finding.rule, finding.path, finding.message, finding.level

    known = Counter(map(key, before))
    new = []
    for finding in after:
        known[key(finding)] -= 1
        if known[key(finding)] < 0:
            new.append(finding)
    return sorted(new, key=lambda finding: LEVELS.index(finding.level))
