"""Where "Add a result" leads, whatever names the registry's repository."""

import pytest

from inference_index.contribute.forge import NO_REPOSITORY, Remotes, compare_address, find_repository
from site_pages import page_of
from synthetic import git, run

GITHUB = "https://github.com/acme/results"
TOKEN = "ghp_" + "Qr7" * 12


@pytest.fixture(autouse=True)
def outside_a_workflow(monkeypatch):
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)


def with_remotes(folder, **urls):
    git(folder, "init")
    for name, url in urls.items():
        git(folder, "remote", "add", name, url)
    return folder


@pytest.mark.parametrize(
    ("remote", "page"),
    [
        (f"{GITHUB}.git", GITHUB),
        ("git@github.com:acme/results.git", GITHUB),
        ("github.com:acme/results", GITHUB),
        ("org-12@github.com:/acme/results.git/", GITHUB),
        ("ssh://git@ssh.github.com:443/acme/results.git", GITHUB),
        (f"https://x-access-token:{TOKEN}@GitHub.com/acme/results.git", GITHUB),
        ("https://ada:p@ss@github.com/acme/results.git?token=swordfish", GITHUB),
        ("ssh://git@gitlab.example.org:2222/lab/gpu/results.git", "https://gitlab.example.org/lab/gpu/results"),
        ("git@codeberg.org:acme/results.git", "https://codeberg.org/acme/results"),
        ("git@bitbucket.org:acme/results.git", "https://bitbucket.org/acme/results"),
        ("https://git.example.org:8443/acme/results.git", "https://git.example.org:8443/acme/results"),
        (f"https://git.example.org/{TOKEN}/results.git", None),
        ("ada@server.example.org:/home/ada/results.git", None),
        ("git://example.org/results.git", None),
        ("git@github.com-work:acme/results.git", None),
        ("work:acme/results.git", None),
        ("git@gitea.lan:acme/results.git", None),
        ("http://localhost:3000/acme/results.git", None),
        ("http://192.168.1.20/acme/results.git", None),
        ("/home/ada/results.git", None),
        ("../results.git", None),
        ("backup.d/results.git", None),
        ("github.com/acme/results", None),  # git takes it for a folder
        ("file:///home/ada/results.git", None),
        ("C:\\Users\\ada\\results", None),
    ],
)
def test_a_remote_is_published_only_as_its_public_web_page(tmp_path, remote, page):
    assert find_repository(with_remotes(tmp_path, origin=remote), None) == page


def test_the_setting_comes_first_and_then_the_original_of_a_fork(tmp_path):
    assert find_repository(with_remotes(tmp_path, hub="git@github.com:me/only"), None).endswith("/me/only")
    with_remotes(tmp_path, origin="git@github.com:me/results", upstream=GITHUB)
    assert find_repository(tmp_path, None) == GITHUB
    assert find_repository(tmp_path, "git@nas.lan:lab/results.git") == "https://nas.lan/lab/results"


def test_the_site_leads_to_its_remote_and_holds_no_credential(registry):
    commit = registry.commit()
    git(registry.root, "remote", "add", "origin", "https://ada:swordfish@github.com/acme/results.git")
    assert NO_REPOSITORY not in registry.run("build").stderr
    site = registry.root / "_site"
    page = (site / "contribute/index.html").read_text()
    assert f'href="{GITHUB}/issues/new?template=result.yml"' in page and f"git clone {GITHUB} " in page
    assert f'href="{GITHUB}/commit/{commit}"' in (site / "recipes/tiny/index.html").read_text()
    assert not [file for file in site.rglob("*.*") if file.is_file() and b"swordfish" in file.read_bytes()]


@pytest.mark.parametrize(
    ("repository", "link"),
    [
        ("git@github.com:acme/results.git", f"{GITHUB}/issues/new?template=result.yml"),
        ("https://gitlab.com/acme/results", "https://gitlab.com/acme/results/-/issues/new?issue%5Btitle%5D=Result"),
        ("https://codeberg.org/acme/results", "https://codeberg.org/acme/results/issues/new?title=Result"),
        ("https://example.org/results", 'https://example.org/results"'),
    ],
)
def test_each_host_gets_a_way_that_works_there(registry, repository, link):
    registry.write("index.toml", f'[site]\nrepository = "{repository}"')
    page = page_of(registry.root, "contribute")
    assert f'href="{link}' in page
    assert ("template=result.yml" in page) == ("github" in repository)


def test_on_gitlab_submit_gives_the_address_of_a_merge_request():
    fork = Remotes("origin", "upstream", "https://gitlab.com/me/results", "https://gitlab.com/acme/results")
    assert compare_address(fork, "main", "results/a") == (
        "https://gitlab.com/me/results/-/merge_requests/new"
        "?merge_request%5Bsource_branch%5D=results%2Fa&merge_request%5Btarget_branch%5D=main"
    )


def test_with_no_repository_init_and_build_say_what_to_set(tmp_path):
    assert NO_REPOSITORY in run("init", tmp_path / "new").stderr
    assert NO_REPOSITORY in run("build", "--root", tmp_path / "new").stderr
    (tmp_path / "cloned").mkdir()
    assert NO_REPOSITORY not in run("init", with_remotes(tmp_path / "cloned", origin=GITHUB)).stderr


def test_a_new_registrys_readme_installs_the_tool(tmp_path):
    run("init", tmp_path, "--tool-url", "https://example.org/acme/tool.git@v1")
    readme = (tmp_path / "README.md").read_text()
    assert readme.index('pip install "git+https://example.org/acme/tool.git@v1"') < readme.index("index validate")


def test_a_command_pasted_with_its_placeholder_credits_no_one_by_that_name(registry):
    assert (
        "give a public handle"
        in registry.run("report", "tiny", "--outcome", "oom", "--by", "YOUR_HANDLE", code=2).stderr
    )
