"""Where a registry's repository is, and where a branch and its pull request go: remotes, forks and gh."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlencode

from inference_index.errors import RegistryError
from inference_index.readings.sources import repository_url
from inference_index.records.text.credentials import redact
from inference_index.store.git import Git, checkout_top

NO_REPOSITORY = (
    'The site\'s "Add a result" page cannot say where to send one. Add a git remote that has a public web page,'
    " or set `repository` under [site] in index.toml."
)
_WEB_ADDRESS = re.compile(r"(?i)(?P<scheme>https?://)(?:[^/]*@)?(?P<host>[\w.:-]+)(?P<path>/[^\s?#]*)?(?:[?#].*)?")
# The program that runs a forge, by the start of its host's name. Forgejo takes Gitea's addresses.
_FORGES = {"github.": "github", "gitlab.": "gitlab", "gitea.": "gitea", "forgejo.": "gitea", "codeberg.org": "gitea"}
_OTHER_FORGES = ("bitbucket.org", "git.sr.ht", "huggingface.co")
_WEB_HOSTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com", "hf.co": "huggingface.co"}
# A name in the public DNS, and not an IP address, a name on a local network or an alias from ~/.ssh/config.
_PUBLIC_HOST = re.compile(r"(?:[\w-]+\.)+(?!(?:local|localhost|localdomain|lan|home|internal|arpa)\b)[a-z]+(?::\d+)?")


@dataclass(frozen=True)
class Remotes:
    push: str  # the remote that takes the branch
    target: str  # the remote that the pull request is for, as far as the clone has one
    push_address: str | None  # their web addresses
    target_address: str | None

    @property
    def fork_owner(self) -> str | None:
        """Whose fork takes the branch, if that is not the target itself. A fork lives on its original's host."""
        if not (self.push_address and self.target_address) or self.push_address.lower() == self.target_address.lower():
            return None
        ours, theirs = (address.split("/")[2:] for address in (self.push_address, self.target_address))
        return ours[1] if ours[0].lower() == theirs[0].lower() and len(ours) > 2 else None


def find_remotes(git: Git, push: str, repository: str | None) -> Remotes:
    """The target is the remote `upstream`, else the `repository` of index.toml, else `origin`."""
    addresses = {name: web_address(url) for name, url in _remote_urls(git).items()}
    push_address = addresses.get(push) or web_address(push)
    if "upstream" in addresses:
        return Remotes(push, "upstream", push_address, addresses["upstream"] or web_address(repository or ""))
    target = "origin" if "origin" in addresses else push
    return Remotes(push, target, push_address, web_address(repository or "") or addresses.get(target) or push_address)


def find_repository(root: Path, stated: str | None) -> str | None:
    """The web page of a registry's repository: as index.toml states it, as a GitHub workflow does, or a remote's."""
    if stated:
        return web_address(stated)
    server, name = os.environ.get("GITHUB_SERVER_URL"), os.environ.get("GITHUB_REPOSITORY")
    if server and name:
        return web_address(f"{server}/{name}")
    urls = _remote_urls(Git(root)) if checkout_top(root.resolve()) else {}
    usual = [urls[name] for name in ("upstream", "origin") if name in urls]
    if not usual and len(urls) == 1:
        usual = list(urls.values())
    return next(filter(None, map(_public_page, usual)), None)


def _remote_urls(git: Git) -> dict[str, str]:
    return {name: git.maybe("config", f"remote.{name}.url") or "" for name in (git.maybe("remote") or "").split()}


def web_address(git_address: str) -> str | None:
    """Where a repository's web page would be, with no user name, password or query."""
    parts = _WEB_ADDRESS.fullmatch(repository_url(git_address))
    if not parts:
        return None
    host = parts["host"].lower()
    return repository_url(f"{parts['scheme'].lower()}{_WEB_HOSTS.get(host, host)}{parts['path'] or ''}")


def _public_page(remote_url: str) -> str | None:
    """Nobody chose a remote for publishing. Any machine can take git over SSH, so only a forge's counts."""
    address = web_address(remote_url)
    is_folder = ":" not in remote_url.partition("/")[0]
    if is_folder or not address or redact(address) != address:
        return None
    host = address.split("/")[2]
    is_forge = forge_of(address) or host in _OTHER_FORGES
    has_page = is_forge or remote_url.lower().startswith(("https://", "http://"))
    return address if has_page and _PUBLIC_HOST.fullmatch(host) else None


def forge_of(address: str) -> str | None:
    """github, gitlab or gitea, where the host's name tells."""
    host = address.split("/")[2]
    return next((forge for start, forge in _FORGES.items() if host.startswith(start)), None)


def issue_form_address(repository: str) -> str | None:
    """Only GitHub has the form. It fills in a field that the query names."""
    return f"{repository}/issues/new?template=result.yml" if forge_of(repository) == "github" else None


def plain_issue_address(repository: str, title: str, body: str) -> str | None:
    forge = forge_of(repository)
    if forge == "gitlab":
        return f"{repository}/-/issues/new?{urlencode({'issue[title]': title, 'issue[description]': body})}"
    if forge == "gitea":
        return f"{repository}/issues/new?{urlencode({'title': title, 'body': body})}"
    return None


def compare_address(remotes: Remotes, base: str, branch: str) -> str | None:
    if not remotes.target_address:
        return None
    if forge_of(remotes.target_address) == "gitlab":  # a merge request starts in the project that has the branch
        project = remotes.push_address if remotes.fork_owner else remotes.target_address
        branches = {"merge_request[source_branch]": branch, "merge_request[target_branch]": base}
        return f"{project}/-/merge_requests/new?{urlencode(branches)}"
    head = f"{remotes.fork_owner}:{branch}" if remotes.fork_owner else branch
    return f"{remotes.target_address}/compare/{quote(f'{base}...{head}', safe='/:')}?expand=1"


def has_gh() -> bool:
    return shutil.which("gh") is not None


def run_gh(folder: Path, *arguments: str) -> str:
    program = shutil.which("gh")
    if not program:
        raise RegistryError("This needs gh, GitHub's command, which is not installed.")
    done = subprocess.run(
        [program, *arguments], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise RegistryError(f"gh: {(done.stderr or done.stdout).strip() or f'exit status {done.returncode}'}")
    return done.stdout.strip()


@dataclass(frozen=True)
class PullRequest:
    address: str
    is_new: bool


def open_pull_request(folder: Path, remotes: Remotes, base: str, branch: str, title: str, body: Path) -> PullRequest:
    """Or find the one that is already open for the branch."""
    arguments = ["pr", "create", "--title", title, "--body-file", str(body), "--base", base]
    if remotes.fork_owner and remotes.target_address:
        arguments += ["--repo", remotes.target_address, "--head", f"{remotes.fork_owner}:{branch}"]
    else:
        arguments += ["--head", branch]
    try:
        return PullRequest(run_gh(folder, *arguments), is_new=True)
    except RegistryError as error:
        if existing := re.search(r"already exists:\s*(https?://\S+)", str(error)):
            return PullRequest(existing[1], is_new=False)
        raise
