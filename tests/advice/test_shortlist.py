import json
import shlex

import pytest

import inference_index
from asking import decode, empty_folder, fit, notes  # noqa: F401
from inference_index.catalogue.data import DATA, read_table
from inference_index.catalogue.devices import device_by_id
from inference_index.catalogue.gguf_files import file_list_of
from inference_index.catalogue.models import all_models
from inference_index.catalogue.quality import loss_of
from synthetic import row, run

MACHINES = [
    {"hardware": "M2 8GB"},
    {"hardware": "RTX 4060 Laptop", "ram_gb": 16},
    {"hardware": "cpu", "ram_gb": 32, "ram_bandwidth": "DDR4"},
    {"hardware": "RTX 3060 12GB"},
    {"hardware": "RTX 5060 Ti 16GB", "task": "code", "context": "64k"},
    {"hardware": "RTX 3090"},
    {"hardware": "RTX 3090", "task": "vision"},
    {"hardware": "M4 32GB"},
    {"hardware": "RTX 5090", "ram_gb": 128},
    {"hardware": "Strix Halo"},
    {"hardware": "M3 Ultra 512GB"},
]


def recommend(options):
    return json.loads(run("recommend", *shlex.split(options), "--format", "json").stdout)


def roles(found):
    return {pick["role"]: pick for pick in found["shortlist"]}


@pytest.mark.parametrize("asked", MACHINES, ids=lambda asked: " ".join(map(str, asked.values())))
def test_no_pick_is_beaten_and_each_names_a_listed_file(asked):
    found = inference_index.recommend(**asked)
    assert 2 <= len(found["shortlist"]) <= 5
    for pick in found["shortlist"]:
        as_good = [
            each for each in found["picks"] if (each["quality"] or {}).get("weighed", 0) > pick["quality"]["weighed"]
        ]
        assert [each["model"] for each in as_good if decode(each) > decode(pick) and each["group"] != "no_gguf"] == []

        flag, source = shlex.split(pick["command"])[1:3]
        lists = {each.repository: each.files for each in all_models()[pick["model"]].file_lists}
        assert (flag, pick["size_gb"]) == ("-hf", lists[source.partition(":")[0]][pick["precision"]].size_gb)


@pytest.mark.parametrize(("card", "ram"), [("RTX 4060 Laptop", 16), ("RTX 3060 12GB", 8), ("RTX 5090", 96)])
def test_no_listed_offload_fills_the_ram(card, ram):
    offloads = [pick["offload"] for pick in inference_index.recommend(hardware=card, ram_gb=ram)["picks"]]
    assert ram - 6 < max(each["ram_gib"] for each in offloads if each) <= ram - 4


def test_fit_leaves_ram_free_where_it_may_choose_and_warns_where_it_may_not():
    asked = {"hardware": "RTX 4060 Laptop", "model": "qwen3-6-35b-a3b", "ram_gb": 16}
    chosen, named = inference_index.fit(**asked), inference_index.fit(**asked, precision="Q4_K_M")
    assert (chosen["precision"], "fills_ram" in notes(chosen)) == ("UD-IQ4_XS", False)
    assert (named["run_mode"], "fills_ram" in notes(named)) == ("experts_in_ram", True)


def test_a_model_with_no_known_gguf_is_listed_apart_and_never_picked():
    found = inference_index.recommend(hardware="M3 Ultra 512GB")
    listed = next(pick for pick in found["picks"] if pick["model"] == "deepseek-v4-1-flash")
    assert (listed["group"], listed["unbeaten"]) == ("no_gguf", False)
    assert "deepseek-v4-1-flash" not in {pick["model"] for pick in recommend("--budget 40000")["picks"]}


def test_a_card_with_room_and_speed_to_spare_gets_finer_weights():
    best = inference_index.recommend(hardware="RTX PRO 6000")["shortlist"][0]
    assert (best["model"], best["precision"]) == ("qwen3-8-27b", "Q6_K")


def test_a_slower_pick_is_no_tight_fit():
    assert {pick["verdict"] for pick in inference_index.recommend(hardware="M4 16GB")["shortlist"]} == {"fits"}


def test_a_coding_model_for_16_gb_leads_with_the_best_score():
    found = recommend("--hardware 'RTX 5060 Ti 16GB' --task code --context 64k")
    best = found["shortlist"][0]
    assert (best["model"], best["quality"]["score"], best["quality"]["date"]) == ("qwen3-8-27b", 149.4, "2026-09-27")
    assert {pick["abilities"]["tools"] for pick in found["picks"]} == {True}
    assert recommend("--hardware 'RTX 3090' --task code")["shortlist"][0]["context_tokens"] == 32768


def test_vision_keeps_the_projector_and_makes_room_for_it():
    plain, vision = (
        recommend(f"--hardware 'RTX 3090' --task {task}")["shortlist"][0] for task in ("general", "vision")
    )
    assert (plain["model"], plain["precision"]) == (vision["model"], vision["precision"])
    assert "--no-mmproj" in plain["command"]
    assert "--no-mmproj" not in vision["command"]
    assert vision["largest_context"] < plain["largest_context"]


def test_a_model_with_no_score_is_listed_and_a_fine_tune_inherits_none():
    picks = {pick["model"]: pick for pick in recommend("--hardware 'RTX 3090'")["picks"]}
    assert (picks["qwen3-coder-30b-a3b-instruct"]["quality"], picks["qwen3-5-4b"]["quality"]["estimated"]) == (
        None,
        True,
    )
    assert all_models()["qwopus3-6-27b-coder"].score is None


def test_a_slow_machine_gets_no_finer_weights():
    picks = recommend("--hardware cpu --ram-gb 64")["picks"]
    assert [pick["model"] for pick in picks if pick["precision"] in ("Q6_K", "Q8_0") and decode(pick) < 10] == []


def test_quants_are_graded_by_their_divergence():
    grades = [loss_of(name, None) for name in ("Q8_0", "UD-Q4_K_XL", "AWQ", "Q3_K_M", "UD-IQ3_XXS", "Q2_K", "IQ1_S")]
    assert grades == ["negligible", "slight", "slight", "noticeable", "heavy", "severe", "extreme"]
    assert loss_of("MXFP4", "MXFP4") == "negligible"


@pytest.mark.parametrize(
    ("model", "source"),
    [
        ("deepseek-v4-flash-0731", "unsloth/DeepSeek-V4-Flash-0731-GGUF:UD-Q4_K_XL"),
        ("kimi-k2-6", "unsloth/Kimi-K2.6-GGUF:UD-Q4_K_XL"),
        ("qwen3-8b", "Qwen/Qwen3-8B-GGUF:Q4_K_M"),
    ],
)
def test_fit_takes_a_file_that_exists(model, source):
    assert f"-hf {source} " in fit("RTX 5090", model)["command"]


def test_a_file_list_joins_shards_and_leaves_out_projectors_and_drafts():
    sizes = {"UD-Q4_K_XL/m-UD-Q4_K_XL-00001-of-00002.gguf": 10**9, "UD-Q4_K_XL/m-UD-Q4_K_XL-00002-of-00002.gguf": 10**9}
    sizes |= {"mmproj-F16.gguf": 5 * 10**8, "mmproj-F32.gguf": 10**9, "MTP/mtp-m-Q8_0.gguf": 10**8, "imatrix.gguf": 1}
    listed = file_list_of("a/b", "2026-01-01", sizes)
    assert (listed.files, listed.projector_gb) == ({"UD-Q4_K_XL": (2, True)}, 0.5)


def test_the_data_files_name_only_what_the_catalogue_has():
    for name in ("scores.csv", "model-abilities.csv", "gguf-files.csv"):
        assert {row["model"] for row in read_table(DATA / name)} <= all_models().keys()
    assert [row for row in read_table(DATA / "street-prices.csv") if not device_by_id(row["device"])] == []


def test_a_budget_meets_street_prices_and_counts_the_computer():
    found = recommend("--model gpt-oss-120b --budget 4000")
    assert roles(found)["complete"]["hardware"] == "radeon-8060s-128gb"
    assert {pick["price"]["is_current"] for pick in found["picks"]} == {True}
    assert max(pick["purchase"]["total_usd"] for pick in found["picks"]) <= 4000
    assert {pick["devices"] for pick in found["picks"]} == {1, 2, 3, 4}
    assert [pick for pick in found["picks"] if pick["hardware"].startswith(("rtx-5090", "jetson"))] == []
    assert any("Jetson AGX Orin" in name for name in found["unpriced"])
    rig = roles(found)["rig"]
    assert rig["purchase"]["total_usd"] >= rig["price"]["usd"] + 800


def test_own_prices_and_an_own_computer_count():
    found = recommend("--model qwen3-8-27b --budget 750 --host-usd 0 --price 'RTX 3090=700'")
    assert (roles(found)["rig"]["hardware"], roles(found)["rig"]["purchase"]["total_usd"]) == ("rtx-3090-24gb", 700)
    assert roles(found)["over_budget"]["purchase"]["complete"]


def test_a_budget_alone_gives_the_best_model_of_each_purchase():
    small, large = (recommend(f"--budget {usd}") for usd in (1500, 12000))
    assert roles(small).keys() >= {"rig", "complete"}
    assert min(map(decode, small["picks"])) >= 20
    assert large["shortlist"][0]["quality"]["weighed"] > small["shortlist"][0]["quality"]["weighed"]
    assert "No current price is known for" in run("recommend", "--budget", "1500").stdout


def test_a_run_at_another_context_moves_the_prediction_by_a_bounded_amount(registry):
    def pick(speed):
        registry.put("speed-sweep", rows=[row(1, 512, speed)])
        picks = registry.json("recommend", "--hardware", "Card 4000", "--precision", "Q4_K_M")["picks"]
        return next(each for each in picks if each["model"] == "tiny-8b")

    registry.put("recipe", engine__name="llama.cpp", launch__arguments=["llama-server", "-ngl", "99"])
    slow, fast, outlier = pick(70), pick(170), pick(2.2)
    assert (slow["adjusted_by"], fast["adjusted_by"], outlier["adjusted_by"]) == (["tiny-sweep"], ["tiny-sweep"], [])
    assert 0.7 * decode(outlier) < decode(slow) < decode(fast) < 1.4 * decode(outlier)


def test_a_records_price_moves_no_budget_and_a_contradicting_record_is_not_listed_again(registry):
    def priced(key, name, size, **more):
        registry.put("hardware", id=key, name=name, memory__vram_gb=size, commercial__prices__0__amount=1, **more)

    priced("rtx-3090-24gb", "GeForce RTX 3090", 24, memory__bandwidth_gb_per_s=936)
    priced("rtx-4080-16gb", "GeForce RTX 4080", 16, memory__bandwidth_gb_per_s=717)
    priced("my-4090", "GeForce RTX 4090", 24, memory__bandwidth_gb_per_s=9000)
    picks = registry.json("recommend", "--model", "qwen3-8b")["picks"]
    by_id = {pick["hardware"]: pick for pick in picks}
    assert by_id["rtx-3090-24gb"]["price"]["low"] > 1000
    assert (by_id["rtx-4080-16gb"]["price"]["usd"], by_id["rtx-4080-16gb"]["purchase"]["total_usd"]) == (1, None)
    assert [pick["hardware"] for pick in picks if pick["hardware_name"] == "GeForce RTX 4090 24GB"] == ["rtx-4090-24gb"]


def test_fit_marks_a_repository_whose_files_are_unchecked():
    assert "unchecked" in notes(fit("RTX 3090", "granite-4-2-8b"))
    assert "unchecked" not in notes(fit("RTX 3090", "qwen3-8b"))


def test_a_much_dearer_card_that_is_hardly_faster_is_not_the_best_buy():
    found = recommend("--budget 2500 --host-usd 0 --price 'RTX 3090=700'")
    assert roles(found)["rig"]["hardware"] == "rtx-3090-24gb"
    assert decode(found["picks"][0]) > decode(roles(found)["rig"])
    assert {pick["group"] for pick in found["picks"]} == {"usable"}


def test_a_macs_picks_for_mlx_can_be_downloaded():
    best, faster = recommend("--hardware 'M4 Pro 48GB' --engine mlx")["shortlist"][:2]
    assert "--model mlx-community/Qwen3.8-27B-4bit " in best["command"]
    assert "--model mlx-community/Qwen3.6-35B-A3B-4bit " in faster["command"]


def test_a_model_that_takes_most_of_a_strix_halo_says_how_to_allow_that():
    large, small = (fit("Strix Halo 128GB", model) for model in ("minimax-m2-7", "gpt-oss-120b"))
    assert any("amdgpu.gttsize=1" in note["text"] for note in large["notes"])
    assert "gpu_share" not in notes(small)
