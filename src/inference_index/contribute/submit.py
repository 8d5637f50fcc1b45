"""From changed data files to a commit on a branch of their own."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from inference_index.contribute.forge import Remotes, find_remotes
from inference_index.contribute.init import scaffold
from inference_index.domain.names import slug
from inference_index.errors import RegistryError
from inference_index.readings.listing import title_of
from inference_index.records.moves import moved_records
from inference_index.records.needs import RESULTS
from inference_index.review.changes import Change
from inference_index.review.touched import touched_in_working_tree
from inference_index.store.git import Git, checkout_top, uncommitted

SUBMITTED_FOLDERS = ("registry/", "campaigns/", "hardware/")
BRANCH_PREFIX = "results/"


@dataclass(frozen=True)
class Aim:
    base: str  # the branch that the pull request is for
    branch: str | None  # the submission that is checked out, which the next commit adds to


def ensure_first_commit(git: Git) -> bool:
    """A new registry has no commit to branch from, so the files that `index init` made become its first."""
    if not git.maybe("rev-parse", "--git-dir"):
        raise RegistryError("This registry is not in a git repository. Run `git init`, and commit it.")
    if git.maybe("rev-parse", "--verify", "--quiet", "HEAD"):
        return False
    commit_paths(git, [path for path in scaffold(None) if (git.folder / path).exists()], "Start the registry")
    return True


def commit_paths(git: Git, paths: list[str], message: str, author: str | None = None) -> None:
    """Only these paths, whatever else is staged."""
    listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
    if present := [path for path in paths if (git.folder / path).exists()]:
        git.output("add", *listed, stdin="\0".join(present).encode())
    by = [f"--author={author}"] if author else []
    # Through a file, since a title holds characters that an argument cannot in an ASCII locale.
    file = save_text(git, message, "SUBMIT_MSG")
    git.output("commit", "--only", f"--file={file}", *by, *listed, stdin="\0".join(paths).encode())


def unsubmitted(git: Git) -> list[str]:
    touched = touched_in_working_tree(git, "HEAD")
    return [each.path for each in touched if each.is_data and each.path.startswith(SUBMITTED_FOLDERS)]


def usual_remote(git: Git) -> str:
    """Where the submission that is checked out was pushed before, else origin."""
    current = git.text("branch", "--show-current")
    if git.maybe("config", f"branch.{current}.gh-merge-base"):
        return git.maybe("config", f"branch.{current}.remote") or "origin"
    return "origin"


def find_aim(git: Git, remotes: Remotes) -> Aim:
    current = git.text("branch", "--show-current")
    if current and (base := git.maybe("config", f"branch.{current}.gh-merge-base")):
        return Aim(base, current)
    default = _default_branch(git, remotes) or current
    if not default:
        raise RegistryError("HEAD is detached, and no default branch is known. Run `git switch` to the one to add to.")
    if not current or current == default:
        return Aim(default, None)
    is_on_a_fork = remotes.fork_owner and _has(git, f"refs/remotes/{remotes.push}/{current}")
    # In a fork's clone that has no remote for the original, no branch is known to be the original's.
    knows_target = remotes.target != remotes.push or not remotes.fork_owner
    is_on_target = knows_target and _has(git, f"refs/remotes/{remotes.target}/{current}")
    if current.startswith(BRANCH_PREFIX) or (is_on_a_fork and not is_on_target):
        return Aim(default, current)
    return Aim(current if is_on_target else default, None)


def _default_branch(git: Git, remotes: Remotes) -> str | None:
    for remote in (remotes.target, remotes.push):
        if head := git.maybe("symbolic-ref", "--quiet", f"refs/remotes/{remote}/HEAD"):
            name = head.removeprefix(f"refs/remotes/{remote}/")
            if not name.startswith(BRANCH_PREFIX):  # as in a clone of someone's working copy
                return name
    usual = filter(None, ("main", "master", git.maybe("config", "init.defaultBranch")))
    return next((name for name in usual if base_refs(git, remotes, name)), None)


def base_refs(git: Git, remotes: Remotes, base: str) -> list[str]:
    """The base as the remotes have it, so that commits which were never pushed count as part of the change."""
    remote_refs = [f"refs/remotes/{name}/{base}" for name in (remotes.target, remotes.push)]
    if known := [ref for ref in remote_refs if _has(git, ref)]:
        return known
    local = f"refs/heads/{base}"
    return [local] if _has(git, local) else []


def own_changes(root: Path) -> set[str]:
    """The files that a pull request from here would change, committed or not. Empty where git cannot tell."""
    changed = uncommitted(root)
    if checkout_top(root):
        git = Git(root)
        with suppress(RegistryError):
            remotes = find_remotes(git, "origin", None)
            for base in base_refs(git, remotes, find_aim(git, remotes).base)[:1]:
                changed.update(git.paths("diff", "--name-only", "--relative", f"{base}...HEAD"))
    return changed


def _has(git: Git, ref: str) -> bool:
    return git.maybe("show-ref", "--verify", "--quiet", ref) is not None


def default_title(change: Change, paths: list[str]) -> str:
    """For the commit of these paths."""
    readings, added = change.after.readings, set(change.added)
    entries = [entry for path in paths if path in added and (entry := readings.registry.by_path.get(path))]
    results = [entry for entry in entries if entry.collection in RESULTS] or entries
    if not results:
        return "Update the registry's records"
    first = results[0]
    merged = change.before.snapshot.registry
    is_moved = any(
        now == (first.collection, first.id) and merged.entry(*was)
        for was, now in moved_records(readings.registry).items()
    )
    title = " ".join(title_of(readings, first.collection, first.id).split())[:100].replace("@", "").replace("#", "")
    more = f" and {len(results) - 1} more" if len(results) > 1 else ""
    return f"{'Correct' if is_moved else 'Add'} {title}{more}"


def free_branch(git: Git, title: str) -> str:
    stem = BRANCH_PREFIX + (slug(title.removeprefix("Add "))[:60].strip("-") or "update")
    refs = git.text("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes").split()
    taken = {ref[ref.index(f"/{BRANCH_PREFIX}") + 1 :] for ref in refs if f"/{BRANCH_PREFIX}" in ref}
    if stem not in taken:
        return stem
    return next(name for number in count(2) if (name := f"{stem}-{number}") not in taken)


def commit_on_new_branch(git: Git, paths: list[str], title: str, branch: str, base: str) -> None:
    """If no commit comes of it, by a hook's refusal or by Ctrl-C, the checkout goes back to where it was."""
    start, start_ref = git.commit("HEAD"), git.maybe("symbolic-ref", "--quiet", "HEAD")
    git.output("switch", f"--create={branch}")
    try:
        # gh's own setting. It comes first, so that even after a kill the next `submit` knows the branch as its own.
        git.output("config", f"branch.{branch}.gh-merge-base", base)
        commit_paths(git, paths, title)
    except BaseException:
        if git.commit("HEAD") == start:
            # Both name one commit, so only HEAD has to move; an interrupted git may still hold the index's lock.
            if start_ref:
                git.output("symbolic-ref", "HEAD", start_ref)
            else:
                git.output("update-ref", "--no-deref", "HEAD", start)
            git.output("branch", "--delete", "--force", branch)
        raise


def save_text(git: Git, text: str, name: str = "PULL_REQUEST.md") -> Path:
    """Inside .git, where it cannot be committed by mistake."""
    file = Path(git.text("rev-parse", "--absolute-git-dir")) / name
    file.write_text(f"{text}\n", "utf-8", "surrogateescape")
    return file


def push_branch(git: Git, remote: str, branch: str) -> None:
    try:
        git.output("push", "--set-upstream", "--", remote, branch)
    except RegistryError as error:
        raise RegistryError(
            f"{error}\nThe commit is safe on {branch}; `index submit --push` tries again. If you may not write to that"
            " repository, fork it, run `git remote add fork ADDRESS`, and add `--remote fork`."
        ) from None
