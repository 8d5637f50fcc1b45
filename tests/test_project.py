"""The project's own registry and its site."""

from site_links import broken_links


def test_the_registry_has_no_error(project_audit):
    assert project_audit.errors == []  # its warnings are true faults of its sources


def test_the_site_has_no_broken_link(project_build):
    assert broken_links(project_build) == []


def test_a_recipe_says_that_the_text_of_its_patch_is_not_held(project_build):
    page = project_build / "recipes/gemma-4-12b-it-nvfp4-rtxpro6000-sglang-tp1/index.html"
    assert "does not hold the text" in page.read_text("utf-8")
