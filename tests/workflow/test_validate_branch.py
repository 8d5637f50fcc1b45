"""`validate` knows the user's own changes after they are committed, too."""

from synthetic import git, row


def test_the_commits_of_a_branch_are_the_users_own(registry):
    registry.deploy("theirs", [row(1, 4096, 9000)])
    registry.commit()
    git(registry.root, "switch", "--create", "results/mine")
    registry.deploy("mine", [row(1, 4096, 8000)])
    registry.commit()
    printed = registry.run("validate").stdout
    assert "mine-sweep.json" in printed and "theirs-sweep.json" not in printed
    assert "not changed: 1 decode-ceiling" in printed

    git(registry.root, "branch", "--force", "main")  # merged
    assert "theirs-sweep.json" in registry.run("validate").stdout
