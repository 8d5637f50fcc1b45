"""The docs and the generated files stay true."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

import inference_index
from inference_index import limits
from inference_index.campaigns.plan import parse_plan
from inference_index.cli import index
from inference_index.cli.reference import commands, reference
from inference_index.config import parse_config
from inference_index.contribute.init import scaffold
from inference_index.records.rows import ROW_KEYS, V1_FIGURES
from synthetic import run

PROJECT = Path(__file__).parents[1]
PAGES = sorted(page for pattern in ("*.md", "docs/*.md", "benchmarks/*.md") for page in PROJECT.glob(pattern))
ASKING = ("fit", "recommend", "diagnose")  # these need no registry


def text(name):
    return (PROJECT / name).read_text("utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", text(name), re.DOTALL)


def test_generated_files_are_current():
    assert text("docs/rules.md") == run("rules", "--format", "markdown").stdout, "run `make docs`"
    assert text("docs/commands.md") == reference() + "\n", "run `make docs`"
    run("schema", "--check", "--root", PROJECT)


def test_every_command_has_help_and_takes_a_root():
    for context in commands(index, click.Context(index, info_name="index")):
        options = [param for param in context.command.params if isinstance(param, click.Option)]
        assert context.command.help, context.command_path
        assert [option.name for option in options if not option.help] == [], context.command_path
        assert "root" in [option.name for option in options], context.command_path


def test_the_readmes_commands_run(monkeypatch, tmp_path):
    monkeypatch.chdir(PROJECT)
    setup, usage = blocks("README.md", "sh")
    subprocess.run(["make", "--dry-run", *re.findall(r"make (\S+)", setup)], check=True, capture_output=True)
    for line in usage.splitlines():
        words = shlex.split(line)[1:]
        monkeypatch.chdir(tmp_path if words[0] in ASKING else PROJECT)
        assert run(*words).stdout, line


def shown_answers():
    """Each console example of a command that only reads, with what the page says that it prints."""
    for page in PAGES:
        for block in blocks(page, "console"):
            command, _, printed = block.partition("\n")
            while command.endswith("\\"):
                more, _, printed = printed.partition("\n")
                command = command[:-1] + more
            words = shlex.split(command)[2:]
            if words[0] in (*ASKING, "show", "compare", "history"):
                yield pytest.param(words, printed, id=f"{page.name} {words[0]}")


@pytest.mark.parametrize(("words", "printed"), list(shown_answers()))
def test_an_example_is_what_the_command_prints(words, printed, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path if words[0] in ASKING else PROJECT)
    pattern = "".join(r"(?:.*\n)*?" if line == "…" else rf"{re.escape(line)} *\n" for line in printed.splitlines())
    output = run(*words).stdout
    assert re.match(pattern, output), output


def test_the_examples_work(monkeypatch, capsys):
    monkeypatch.chdir(PROJECT)
    names = {}
    for example in blocks("docs/api.md", "python"):
        exec(example, names)
    assert 0.4 < names["share_of_ceiling"].median() < 0.9
    assert "llama-server -hf" in capsys.readouterr().out
    assert parse_config(blocks("docs/running-a-registry.md", "toml")[0]).waivers
    assert parse_plan(blocks("docs/measuring.md", "toml")[0].encode(), "campaign.toml").modes


def test_the_public_names_row_keys_and_limits_are_documented():
    assert [name for name in inference_index.__all__ if f"`{name}" not in text("docs/api.md")] == []
    own = set(ROW_KEYS) - {*V1_FIGURES, "status"}
    assert [key for key in own if f"`{key}`" not in text("docs/records.md")] == []
    limits_table = text("docs/running-a-registry.md")
    for name, value in vars(limits).items():
        if name.isupper() and name not in ("MIB", "NUMBER"):
            assert f"| {value if value % limits.MIB else value // limits.MIB:,} " in limits_table, name


def page_name(page):
    return page.relative_to(PROJECT).as_posix()


def without_blocks(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", without_blocks(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", without_blocks(page))
    links = re.findall(r"\]\((?!https?:)([^)]+)", prose)
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PROJECT.glob("docs/*.md") if f"(docs/{page.name})" not in text("README.md")] == []


def test_the_pages_that_the_source_cites_exist():
    sources = [PROJECT / "Makefile", *PROJECT.glob("src/**/*.py"), *PROJECT.glob("src/**/*.js")]
    cited = {name for path in sources for name in re.findall(r"(?<![\w/])docs/[\w-]+\.md", path.read_text("utf-8"))}
    assert cited and [name for name in cited if not (PROJECT / name).exists()] == []


def shown_commands(page):
    """The words after `index`, of each command in a shell block or in the prose."""
    lines = re.findall(r"`index ([a-z][^`]*)`", without_blocks(page))
    for block in blocks(page, "sh") + blocks(page, "console"):
        joined = block.replace("\\\n", " ")
        lines += re.findall(r"^(?:\$ )?index (.*)", joined, re.MULTILINE)
        lines += re.findall(r"=\$\(index (.*)\)$", joined, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def unknown_words(words):
    """A subcommand or options that `index` lacks. The prose may name an option without its value."""
    command, words = index, list(words)
    context = click.Context(index)
    while isinstance(command, click.Group) and words:
        name = words.pop(0)
        command = command.get_command(context, name)
        if command is None:
            return [name]
    options = {option for param in command.params for option in param.opts}
    return [word for word in words if re.fullmatch(r"--[\w-]+", word) and word not in options]


def test_the_commands_that_the_manual_shows_exist():
    shown = [(page_name(page), words) for page in PAGES for words in shown_commands(page)]
    assert len(shown) > 100
    assert [(page, words) for page, words in shown if unknown_words(words)] == []
    assert unknown_words(["campaign", "begin"]) == ["begin"] and unknown_words(["fit", "--gpu", "x"]) == ["--gpu"]


def test_the_project_uses_the_workflows_that_it_hands_out():
    for path, content in scaffold(".").items():
        if path.startswith((".github/", ".vscode/", ".gitattributes", ".pre-commit")):
            assert (PROJECT / path).read_bytes() == content, path


def installed(*arguments, **variables):
    program = Path(sys.executable).parent / "index"
    return subprocess.run([program, *arguments], env=os.environ | variables, capture_output=True, check=True).stdout


def test_version_completion_and_a_windows_console(registry):
    assert re.fullmatch(rb"inference-index, version \d+\.\d+\.\d+\n", installed("--version"))
    assert b"validate" in installed(_INDEX_COMPLETE="bash_complete", COMP_WORDS="index val", COMP_CWORD="1")
    registry.put("model", name="通义")
    assert rb"\u901a\u4e49" in installed("show", "tiny-sweep", "--root", registry.root, PYTHONIOENCODING="cp1252")


def test_help_imports_nothing_heavy():
    script = "import sys, inference_index.cli as c; c.index(['--help'], standalone_mode=False); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1].split()
    assert {"pydantic", "jinja2", "pandas", "git", "rich"}.isdisjoint(modules)
