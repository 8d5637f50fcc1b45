import pytest

from synthetic import DIFF, git, row


@pytest.fixture
def branch(registry):
    registry.put("hardware", id="spare-8gb", name="Spare", products=[])
    registry.deploy("spare", [row(decode=20)], hardware_id="spare-8gb")
    registry.put("benchmark", rows__0__score=-1)  # an old finding
    registry.commit()
    git(registry.root, "switch", "-c", "results")
    return registry


def test_a_new_sweep_with_a_patch_an_edit_and_a_removal_are_all_reported(branch, tmp_path):
    branch.deploy("new", [row(1, 4096, 125)], engine__name="sglang")
    (tmp_path / "faster.diff").write_bytes(DIFF.replace(b"fast", b"faster"))
    branch.run("patch", "add", "new", tmp_path / "faster.diff")
    branch.commit()
    branch.put("speed-sweep", rows__1__ttft_ms_p50=1999)
    branch.file("hardware", "spare-8gb").unlink()

    found = branch.json("review", "--base", "main", code=1)
    assert [path.removeprefix("registry/") for path in found["added"]] == [
        *("asset/sglang-faster.diff", "asset/sglang-faster.json", "recipe/new.json", "speed-sweep/new-sweep.json")
    ]
    assert found["changed"] == ["registry/speed-sweep/tiny-sweep.json"]
    assert found["removed"] == ["registry/hardware/spare-8gb.json"]
    assert [(each["rule"], each["path"]) for each in found["findings"]] == [("reference", "registry/recipe/spare.json")]

    text = " ".join(branch.run("review", "--base", "main", code=1).stdout.split())
    assert text.startswith("Not ready")
    assert "ttft_ms_p50 2500 1999" in text
    assert "hardware/spare-8gb the whole record Spare removed" in text
    assert "62% 100 in tiny-sweep, this is 1.25 ×; differs in engine" in text
    assert "100 in tiny-sweep 125 in new-sweep" in text
    assert (
        "::error file=registry/recipe/spare.json"
        in branch.run("review", "--base", "main", "--format", "github", code=1).stdout
    )


def test_it_compares_with_the_merge_base_not_the_tip(branch):
    git(branch.root, "switch", "main")
    branch.put("benchmark", id="later")
    branch.commit()
    git(branch.root, "switch", "results")
    assert branch.run("review", "--base", "main").stdout == "No change to the registry.\n"
    assert "knows no commit" in branch.run("review", "--base", "nope", code=1).stderr


def test_a_removed_row_and_a_loosened_rule_need_a_look(branch):
    branch.put("speed-sweep", rows=[row(4, 4096, 280, stream=70, ttft=2500)])
    branch.write("index.toml", '[rules]\ndecode-ceiling = "off"')
    text = " ".join(branch.run("review", "--base", "main").stdout.split())
    assert text.startswith("Needs a look: 0 new points; 1 edit")
    assert "decode per stream 100 tok/s, prefill 4,000 tok/s, first token 1,024 ms removed" in text
    assert "rules.decode-ceiling — off" in text


def test_an_inserted_word_is_one_edit_and_a_new_sweep_none(branch):
    branch.put("speed-sweep", id="first", rows=[row(decode=3)])
    branch.put("recipe", speed_sweep_ids=["first", "tiny-sweep"], launch__arguments=["-v", "--model", "acme/Tiny-8B"])
    assert [(edit["old"], edit["new"]) for edit in branch.json("review", "--base", "main")["edits"]] == [("—", "-v")]
    branch.write("registry/recipe/a\tb.json", "{}")
    branch.run("review", "--base", "main", code=1)


def test_record_text_cannot_inject_markdown_mentions_or_commands(branch):
    text = "@team #1 [x](https://example.org) <img src=x> `a` | b\n# Title\n::error::x ##[error]y\x1b[2J"
    branch.put("model", name=text)
    branch.put("speed-sweep", recipe_id=text)
    markdown = branch.run("review", "--base", "main", "--format", "markdown", code=1).stdout
    for active in ("@team", "#1", "[x](", "https://", "<img", "`a`", " | b", "\n# ", "::error", "##[", "\x1b"):
        assert active not in markdown
    lines = branch.run("review", "--base", "main", "--format", "github", code=1).stdout.split("\n")
    assert all(line.split()[1].startswith("file=") for line in lines if line.lstrip().startswith("::"))
    assert not [line for line in lines if "##[" in line or "\x1b" in line]


def test_a_root_below_the_top_of_the_checkout(registry):
    git(registry.root.parent, "init", "--initial-branch=main")
    git(registry.root.parent, "add", "-A")
    git(registry.root.parent, "commit", "-m", "Records")
    registry.put("model", params=9)
    assert registry.json("review", "--base", "main")["edits"] == [
        {"record": "model/tiny-8b", "where": "params", "old": "8", "new": "9"}
    ]
    assert "Added here on" in registry.page("models/tiny-8b")
