"""Typed names, on the built-in catalogue and with a synthetic registry laid over it."""

import subprocess
import sys
from dataclasses import asdict

import pytest

from inference_index.catalogue.catalogue import built_in_catalogue
from inference_index.catalogue.resolve import resolve_devices, resolve_model
from inference_index.checks.run import read
from inference_index.cli.options import load_root
from inference_index.errors import RegistryError
from synthetic import RECORDS

BUILT_IN = built_in_catalogue()


def ignore(remark):
    pass


def ids(typed, catalogue=BUILT_IN, **sizes):
    return [device.id for device in resolve_devices(catalogue, [typed], ignore, **sizes)]


def test_the_built_in_catalogue_needs_no_pydantic():
    script = (
        "import sys; from inference_index.catalogue import catalogue, resolve;"
        " resolve.resolve_devices(catalogue.built_in_catalogue(), ['3090'], print); sys.exit('pydantic' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_an_id_means_exactly_its_entry():
    for key, device in BUILT_IN.devices.items():
        assert resolve_devices(BUILT_IN, [key], ignore) == [device]
    for key, model in BUILT_IN.models.items():
        assert resolve_model(BUILT_IN, key, ignore) is model


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("MacBook Air M2", "apple-m2-16gb"),
        ("M2 Air", "apple-m2-16gb"),
        ("M1 MBA 8GB", "apple-m1-8gb"),
        ("MacBook Air (13-inch, M3, 2024)", "apple-m3-16gb"),
        ("MacBook Pro M3", "apple-m3-16gb"),
        ("M3 Pro MacBook Pro", "apple-m3-pro-18gb"),
        ("iMac M4", "apple-m4-16gb"),
        ("Mac mini M4", "apple-m4-16gb"),
        ("M4 Pro mini 64GB", "apple-m4-pro-64gb"),
        ("Mac Studio M4", "apple-m4-max-48gb"),
        ("Mac Studio M3 512GB", "apple-m3-ultra-512gb"),
        ("Framework Desktop", "radeon-8060s-128gb"),
        ("Framework Desktop 64GB", "radeon-8060s-64gb"),
        ("EVO-X2", "radeon-8060s-128gb"),
        ("i7-13700K", "intel-core-i7-13700k"),
        ("14900k", "intel-core-i9-14900k"),
        ("9950X", "ryzen-9-9950x"),
        ("9800X3D", "ryzen-7-9800x3d"),
        ("CPU", "cpu"),
        ("no GPU", "cpu"),
    ],
)
def test_a_machine_is_found_by_the_name_on_its_box(typed, expected):
    assert ids(typed) == [expected]


@pytest.mark.parametrize(
    ("typed", "listed", "unlisted"),
    [("Mac Studio", "M3 Ultra", "M3 Max"), ("Mac Studio M2", "M2 Ultra", "M1"), ("MacBook Air", "Apple M5 ", "Pro")],
)
def test_a_mac_with_several_chips_lists_them(typed, listed, unlisted):
    with pytest.raises(RegistryError, match="more than one device") as error:
        ids(typed)
    assert listed in str(error.value) and unlisted not in str(error.value)


@pytest.mark.parametrize(
    "typed",
    ["2x 3090", "2 × RTX 3090", "2 3090s", "two 3090's", "3090 x2", "3090x2", "dual 3090", "3090+3090", "2x3090s"],
)
def test_a_count_gives_one_device_for_each_card(typed):
    assert ids(typed) == ["rtx-3090-24gb"] * 2


def test_unlike_cards_are_added_and_a_name_that_looks_like_a_count_is_kept():
    assert ids("2x 3090 + 3060 8GB") == ["rtx-3090-24gb", "rtx-3090-24gb", "rtx-3060-8gb"]
    assert ids("4090 and 3090") == ["rtx-4090-24gb", "rtx-3090-24gb"]
    assert ids("2 L40S") == ["l40s-48gb"] * 2
    assert ids("Ryzen AI Max+ 395") == ["radeon-8060s-128gb"]


def test_the_options_pick_the_size():
    assert ids("3060", memory_gb=8) == ["rtx-3060-8gb"]
    assert ids("3060", ram_gb=8) == ["rtx-3060-12gb"]
    assert ids("M4 Pro", ram_gb=48) == ["apple-m4-pro-48gb"]
    (cpu,) = resolve_devices(BUILT_IN, ["cpu"], ignore, ram_gb=96)
    assert (cpu.id, cpu.usable_mib) == ("cpu", 96 * 1024)


@pytest.mark.parametrize("typed", ["i5-12400F", "Ryzen 7 3700X", "3950X", "12700K", "AMD EPYC 9654", "Xeon Gold 6132"])
def test_an_unlisted_processor_is_any_processor_with_a_remark(typed):
    remarks = []
    (device,) = resolve_devices(BUILT_IN, [f"{typed} 64GB"], remarks.append)
    assert (device.name, device.kind, device.memory_gib, device.bandwidth_assumed) == (typed, "cpu", 64, True)
    assert "any processor" in remarks[0]


@pytest.mark.parametrize("typed", ["RTX 6090", "Ryzen", "7800XT Super", "RTX 3060 6GB", "M4 Pro 32GB", "", "2x", "+"])
def test_a_near_miss_is_an_error(typed):
    with pytest.raises(RegistryError, match="device"):
        ids(typed)


def test_a_modded_card_has_its_chips_speed_and_an_id_of_its_own():
    (card,) = resolve_devices(BUILT_IN, ["RTX 4090 48GB"], ignore)
    assert (card.id, card.memory_gib, card.bandwidth_gb_s, card.price) == ("rtx-4090-48gb", 48, 1008, None)


def test_no_board_gets_a_desktops_ram():
    (pi,) = resolve_devices(BUILT_IN, ["Raspberry Pi 400"], ignore)
    assert (pi.memory_gib, pi.bandwidth_gb_s) == (4, 12.8)
    boards = [each for each in BUILT_IN.devices.values() if each.kind == "cpu" and each.segment == "embedded"]
    assert max(each.memory_gib for each in boards) == 16


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("llama 3 8b", "meta-llama-3-8b-instruct"),
        ("Llama-3-70B", "meta-llama-3-70b-instruct"),
        ("llama 2 13b", "llama-2-13b-chat"),
        ("llama 3 8b base", "meta-llama-3-8b"),
        ("Meta-Llama-3-8B", "meta-llama-3-8b"),
        ("meta-llama/Meta-Llama-3-8B", "meta-llama-3-8b"),
        ("llama-2-7b.Q4_0.gguf", "llama-2-7b"),
        ("phi3", "phi-3-mini-128k-instruct"),
    ],
)
def test_people_mean_the_chat_model_unless_they_name_the_base(typed, expected):
    assert resolve_model(BUILT_IN, typed, ignore).id == expected


def catalogue_of(registry):
    return read(load_root(registry.root)).catalogue


def test_the_catalogues_facts_win_over_a_record(registry):
    registry.put("hardware", name="RTX 4090", memory__bandwidth_gb_per_s=1080, memory__reported_mib=21000)
    registry.put("model", name="Mine", params=8, huggingface__repository="Qwen/Qwen3-8B")
    registry.put("model-geometry", max_context_tokens=1_000_000, layers=BUILT_IN.models["qwen3-8b"].shape.cache)
    catalogue = catalogue_of(registry)
    (card,), model = resolve_devices(catalogue, ["4090"], ignore), resolve_model(catalogue, "qwen3:8b", ignore)
    assert (card.id, card.bandwidth_gb_s, card.usable_mib) == ("card-24gb", 1008, 24 * 1024)
    assert asdict(model) == asdict(BUILT_IN.models["qwen3-8b"]) | {"id": "tiny-8b"}


def test_a_model_that_only_a_record_knows_has_no_repository(registry):
    catalogue = catalogue_of(registry)
    model = resolve_model(catalogue, "Tiny 8B", ignore)
    assert (model.in_catalogue, model.repository, model.gguf_repository, model.params) == (False, None, None, 8)
    assert [each.id for each in catalogue.weights[model.id]] == [RECORDS["model-instance"]["id"]]


def test_a_record_takes_no_name_from_the_catalogue(registry):
    registry.put("hardware", name="RTX 4090 Custom", aliases=["RTX 3090", "cpu", "MacBook Air M2", "Upstairs"])
    registry.put("model", name="Nemotron 3 Super")
    catalogue = catalogue_of(registry)
    found = [ids(typed, catalogue) for typed in ("RTX 3090", "CPU", "MacBook Air M2", "4090", "upstairs")]
    assert found == [["rtx-3090-24gb"], ["cpu"], ["apple-m2-16gb"], ["rtx-4090-24gb"], ["card-24gb"]]
    assert resolve_model(catalogue, "Nemotron 3 Super", ignore).id == "nemotron-3-super-120b-a12b"


def test_another_model_under_a_known_name_is_told_apart(registry):
    registry.put("model", name="Qwen3-8B")
    catalogue = catalogue_of(registry)
    assert resolve_model(catalogue, "Qwen3-8B", ignore).id == "qwen3-8b"
    assert catalogue.models["tiny-8b"].name == "Qwen3-8B (tiny-8b)"


def test_a_record_that_differs_counts_once_it_is_confirmed(registry):
    registry.put("hardware", name="RTX 4090", memory__vram_gb=48, memory__bandwidth_gb_per_s=1200)
    card = catalogue_of(registry).devices["card-24gb"]
    assert (card.memory_gib, card.bandwidth_gb_s) == (24, 1008)
    assert ids("4090 48GB", catalogue_of(registry)) == ["rtx-4090-48gb"]

    waiver = 'rule = "contradicts-catalogue"\npath = "registry/hardware/card-24gb.json"\nreason = "Modded."'
    (registry.root / "index.toml").write_text(f"[[waivers]]\n{waiver}\n")
    catalogue = catalogue_of(registry)
    (card,) = resolve_devices(catalogue, ["4090 48GB"], ignore)
    assert (card.id, card.memory_gib, card.bandwidth_gb_s) == ("card-24gb", 48, 1200)
    assert ids("RTX 4090", catalogue) == ["rtx-4090-24gb"]


def test_weights_that_contradict_the_catalogue_are_left_out(registry):
    registry.put("model", name="Qwen3-8B", huggingface__repository="Qwen/Qwen3-8B")
    assert catalogue_of(registry).weights["tiny-8b"]
    registry.put("model-instance", weights__size_gb=0.5)
    assert "tiny-8b" not in catalogue_of(registry).weights


def test_a_query_finds_records_by_the_same_names(registry):
    registry.put("hardware", name="Radeon 8060S", memory__vram_gb=128, memory__bandwidth_gb_per_s=256)
    registry.put("model", name="Mine", huggingface__repository="meta-llama/Llama-3.1-8B-Instruct")
    assert registry.json("query", "--hardware", "Framework Desktop", "--model", "llama3.1:8b") == registry.json("query")
