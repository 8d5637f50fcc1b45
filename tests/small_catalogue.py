"""Most tests build their sites with a few catalogue entries: the pages of the other hundreds take half a minute."""

import sys
from dataclasses import replace

import pytest

from inference_index.advice.from_registry import results_from
from inference_index.cli import main
from inference_index.site import context

KEPT = {"rtx-3060-12gb", "rtx-4070-12gb", "apple-m4-max-128gb", "ryzen-9-7950x", "gpt-oss-20b", "qwen3-8b"}
SMALL_INDEX = [sys.executable, __file__]  # `index` with those entries, for a process of its own


def few_entries(readings):
    results = results_from(readings)
    kept = {*KEPT, "cpu", *readings.registry.hardware, *readings.registry.models}
    devices = {key: each for key, each in results.catalogue.devices.items() if key in kept}
    models = {key: each for key, each in results.catalogue.models.items() if key in kept}
    return replace(results, catalogue=replace(results.catalogue, devices=devices, models=models))


@pytest.fixture(scope="session", autouse=True)
def small_catalogue():
    """For the whole session, so that it also covers the sites that a module's fixtures build."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(context, "results_from", few_entries)
        yield


@pytest.fixture
def whole_catalogue(monkeypatch):
    """A test that asks for this gets every page."""
    monkeypatch.setattr(context, "results_from", results_from)


if __name__ == "__main__":
    context.results_from = few_entries
    main()
