import pytest

from synthetic import row

RULE = "above-prediction"


@pytest.fixture
def mixture(registry):
    """A synthetic mixture of experts, whose ceiling is far above any real speed."""
    registry.put("model", params=30, active_params=1, architecture="moe")
    registry.put("model-instance", weights__size_gb=18)
    registry.put("recipe", engine__name="llama.cpp")
    return registry


@pytest.mark.parametrize(
    ("figures", "pointers"),
    [
        ({"decode": 180, "prefill": 6000}, []),
        ({"decode": 1800, "prefill": 6000}, ["/rows/0/decode_tok_s"]),
        ({"decode": 180, "prefill": 60000}, ["/rows/0/prefill_tok_s"]),
    ],
)
def test_a_slipped_digit_is_caught_on_a_cards_first_result(mixture, figures, pointers):
    mixture.put("speed-sweep", rows=[row(1, 4096, **figures)])
    assert mixture.findings("decode-ceiling") == []
    assert [each["pointer"] for each in mixture.findings(RULE)] == pointers


def test_repeating_a_figure_does_not_make_it_believed(mixture):
    for name in "abcdef":
        mixture.deploy(name, [row(1, 4096, 1800)], {"source": {"submitter": name}}, engine__name="llama.cpp")
    assert len(mixture.findings(RULE)) == 6


def test_a_speculative_run_is_left_alone(mixture):
    mixture.put("recipe", engine__name="llama.cpp", launch__arguments=["-md", "draft.gguf"])
    mixture.put("speed-sweep", rows=[row(1, 4096, 1800)])
    assert mixture.findings(RULE) == []


@pytest.mark.parametrize(("decode", "found"), [(15, 0), (150, 1)])
def test_a_slip_at_a_long_context_is_caught_though_it_is_not_the_sweeps_best(registry, decode, found):
    registry.put("recipe", engine__name="llama.cpp")
    registry.put("speed-sweep", rows=[row(1, 512, 160), row(1, 131072, decode)])
    assert len(registry.findings(RULE)) == found


def labels(registry):
    return registry.json("show", "tiny-sweep")["points"][0]["labels"]


@pytest.mark.parametrize(
    ("recipe", "streams", "honest", "slow"),
    [
        ({}, 1, 110, 30),
        ({}, 8, 30, 4),
        ({"hardware_count": 2}, 1, 70, 15),
        ({"serving__gpu_layers": 16}, 1, 8, 1),
    ],
    ids=["plain", "streams", "cards", "offload"],
)
def test_a_figure_far_below_is_found_in_every_kind_of_run(registry, recipe, streams, honest, slow):
    registry.put("recipe", engine__name="llama.cpp", **recipe)
    registry.put("speed-sweep", rows=[row(streams, 4096, stream=speed) for speed in (honest, slow)])
    assert [each["pointer"] for each in registry.findings("below-prediction")] == ["/rows/1/decode_tok_s_per_stream"]


def test_an_offloaded_run_is_not_as_fast_as_one_on_the_card(registry):
    registry.put("recipe", engine__name="llama.cpp", serving__gpu_layers=4)
    registry.put("speed-sweep", rows=[row(decode=140)])
    assert len(registry.findings(RULE)) == 1


def test_a_run_that_offloaded_an_unknown_share_may_be_slow(registry):
    registry.put("recipe", engine__name="llama.cpp", description="Some layers are offloaded to RAM.")
    registry.put("speed-sweep", rows=[row(decode=3)])
    assert registry.findings("below-prediction") == []


def test_an_outlier_is_labelled_until_a_waiver_confirms_it(registry):
    registry.put("speed-sweep", rows=[row(decode=10, prefill=4000)])
    assert labels(registry) == ["decode far below its prediction"]
    assert registry.json("query")[0]["labels"] == "decode far below its prediction"
    for page in ("speed-sweep/tiny-sweep", "hardware/card-24gb"):
        assert "far below its prediction" in registry.page(page)
    registry.waive("below-prediction", "speed-sweep")
    assert labels(registry) == []
    assert [each["level"] for each in registry.findings("below-prediction")] == ["note"]


@pytest.mark.parametrize(("engine", "found"), [("llama.cpp", 1), ("Batcher", 0)])
def test_an_unknown_engine_may_batch_better_than_we_predict(mixture, engine, found):
    mixture.put("recipe", engine__name=engine)
    mixture.put("speed-sweep", rows=[row(16, 4096, stream=200)])
    assert len(mixture.findings(RULE)) == found
