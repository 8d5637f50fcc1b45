import json

import pytest

import tool_output as out
from importing import figures, read, rows
from inference_index.errors import RegistryError

OOM = "ggml_backend_cuda_buffer_type_alloc_buffer: allocating 5.00 MiB on device 0: cudaMalloc failed: out of memory\n"


def test_llama_bench_markdown_gives_a_row_for_each_test_and_what_the_log_states():
    (sweep,) = read(out.LLAMA_BENCH).sweeps
    assert [figures(row) for row in sweep.rows] == [
        (1, 512, None, 9000.5, None, None, None),
        (1, 0, 128, None, 140.25, 140.25, None),
        (1, 4608, None, 7000, None, None, None),
        (1, 4096, 128, None, 120, 120, None),
    ]
    assert (sweep.rows[0]["prefill_tok_s_stddev"], sweep.rows[2]["prefill_tokens"]) == (10.25, 512)
    setup = sweep.setup
    assert (setup.device, setup.precision, setup.params_b) == ("NVIDIA GeForce RTX 4090", "Q4_K_M", 8.03)
    assert (setup.engine_version, setup.engine_commit) == ("b5000", "1a2b3c4d")


def test_llama_bench_skips_a_blended_test_with_a_warning():
    result = read(out.LLAMA_BENCH.replace("pp512 @ d4096", "pp512+tg128"))
    assert len(result.sweeps[0].rows) == 3
    assert "pp512+tg128" in result.warnings[0]


def test_any_differing_column_makes_another_sweep():
    result = read(out.LLAMA_BENCH.replace("99 | tg128 @", "20 | tg128 @"))
    assert [sweep.label.split(" · ")[-1] for sweep in result.sweeps] == ["n_gpu_layers=99", "n_gpu_layers=20"]


def as_csv(test):
    return ",".join(test) + "\n" + ",".join(f'"{value}"' for value in test.values())


def as_sql(test):
    values = ", ".join(f"'{value}'" for value in test.values())
    return f"CREATE TABLE test (\n  n_gen INTEGER\n);\nINSERT INTO test ({', '.join(test)}) VALUES ({values});"


@pytest.mark.parametrize("write", [json.dumps, as_csv, as_sql])
def test_llama_bench_formats_agree(write):
    (sweep,) = read(write(out.LLAMA_BENCH_TEST)).sweeps
    assert figures(sweep.rows[0]) == (1, 0, 128, None, 100, 100, None)
    assert (sweep.setup.device_count, sweep.setup.precision, sweep.date) == (2, "UD-Q4_K_XL", "2026-03-02")


def test_a_csv_row_with_a_column_that_the_header_lacks_is_lined_up():
    result = read(as_csv(out.LLAMA_BENCH_TEST).replace('"5000",', '"5000","0",'))
    assert result.sweeps[0].rows[0]["decode_tok_s"] == 100
    assert "lined up from the right" in result.warnings[0]


def test_an_unclosed_array_keeps_its_rows_and_records_the_failure():
    text = json.dumps([out.LLAMA_BENCH_TEST] * 2, indent=2)
    assert [row["outcome"] for row in rows(text[:-40])] == ["ok", "failed"]


def test_a_run_that_dies_keeps_its_rows():
    assert [row["outcome"] for row in rows(out.LLAMA_BENCH.split("\nbuild")[0] + OOM)] == ["ok"] * 4 + ["oom"]


def test_a_later_run_that_dies_is_not_charged_to_the_one_that_finished():
    result = read(out.LLAMA_BENCH + OOM)
    assert len(result.sweeps[0].rows) == 4
    assert "ran out of memory" in result.warnings[0]


def test_a_run_that_dies_before_any_row_points_to_report():
    with pytest.raises(RegistryError, match="index report RECIPE --outcome oom"):
        read(OOM)


def test_batched_bench_rates_are_totals():
    assert [figures(row) for row in rows(out.BATCHED_BENCH)] == [
        (1, 512, 128, 2000, 100, 100, 256),
        (4, 512, 128, 2500, 300, 75, None),
    ]


def test_sequences_decoded_apart_are_one_stream():
    row = rows(out.BATCHED_BENCH.replace("is_tg_separate = 0", "is_tg_separate = 1"))[1]
    assert figures(row) == (1, 512, 128, 2500, 300, 300, None)


def test_sweep_bench_takes_the_cache_as_the_depth():
    text = "| PP | TG | N_KV | T_PP s | S_PP t/s | T_TG s | S_TG t/s |\n| 512 | 128 | 1024 | 1.0 | 512.0 | 4.0 | 32.0 |"
    (sweep,) = read(text).sweeps
    assert (sweep.setup.engine, figures(sweep.rows[0])) == ("ik_llama.cpp", (1, 1024, 128, 512, 32, 32, None))


def test_two_tools_in_one_file():
    sweeps = read(out.BATCHED_BENCH + "\n" + out.LLAMA_BENCH).sweeps
    assert [(sweep.setup.tool, len(sweep.rows)) for sweep in sweeps] == [("llama-batched-bench", 2), ("llama-bench", 4)]


def test_ollama_verbose_reads_go_durations_and_ignores_the_reply():
    result = read(out.OLLAMA * 2)
    assert [figures(row) for row in result.sweeps[0].rows] == [(1, 1000, 640, 2000, 10, 10, None)] * 2
    assert (result.sweeps[0].setup.model, result.warnings) == ("tiny:8b", [])


def test_ollama_subtracts_cached_tokens():
    (row,) = rows(out.OLLAMA.replace("prompt eval duration", "prompt eval cached: 900 token(s)\nprompt eval duration"))
    assert (row["prefill_tok_s"], row["cache_state"], row["cached_tokens"]) == (200, "warm", 900)


def test_an_ollama_prompt_quicker_than_one_token_is_a_cache_hit():
    reply = {"done": True, "prompt_eval_count": 50, "prompt_eval_duration": 1e6, "eval_count": 10, "eval_duration": 1e8}
    (row,) = rows(reply)
    assert (row["prefill_tok_s"], row["cache_state"]) == (50_000, "warm")


def test_mlx_benchmark_imports_the_averages_once():
    (row,) = rows(out.MLX_BENCHMARK)
    assert figures(row) == (4, 512, 128, 1000, 200, 50, None)
    assert (row["samples"], row["peak_vram_gb"]) == (2, pytest.approx(4, rel=1e-4))


def test_mlx_trials_without_averages_are_averaged():
    assert figures(rows(out.MLX_BENCHMARK.split("Averages")[0])[0]) == (4, 512, 128, 1000, 200, 50, None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Prompt: 80.5 tokens-per-sec\nGeneration: 20.5 tokens-per-sec", (1, None, None, 80.5, 20.5, 20.5, None)),
        (
            "[batch_generate] Finished processing 4/4\n[batch_generate] Prompt: 400 tokens, 800.0 tokens-per-sec\n"
            "[batch_generate] Generation: 200 tokens, 120.0 tokens-per-sec",
            (4, 100, 50, 800, 120, 30, None),
        ),
    ],
)
def test_mlx_generate_variants(text, expected):
    assert figures(rows(text)[0]) == expected


def test_ninfer_text_times_each_phase_apart():
    (sweep,) = read(out.NINFER_TEXT).sweeps
    assert [figures(row) for row in sweep.rows] == [
        (1, 2048, None, 9000.5, None, None, None),
        (1, 2048, 128, 9001, 200.25, 200.25, None),
    ]
    setup = sweep.setup
    assert (setup.device, setup.speculation, setup.draft_tokens) == ("NVIDIA GeForce RTX 5090", "mtp", 3)


def test_ninfer_with_several_streams_reports_each_request():
    row = rows(out.NINFER_TEXT.replace("repetitions=5", "concurrency=4"))[1]
    assert figures(row) == (4, 2048, 128, 9001, None, 200.25, None)


def test_ninfer_json_takes_ttft_from_the_repetitions():
    reps = [{"timings": {"prepare_seconds": 0.01, "prefill_seconds": seconds}} for seconds in (0.1, 0.2, 0.9)]
    test = {"n_prompt": 512, "n_gen": 0, "prefill_tok_s_mean": 2500, "decode_output_tok_s_mean": None, "reps": reps}
    (row,) = rows({"artifact_type": "ninfer_bench_report", "tests": [test]})
    assert figures(row) == (1, 512, None, 2500, None, None, 210)


def test_the_newest_ninfer_report():
    assert figures(rows(out.NINFER_NEWEST)[0]) == (2, 1024, 128, 8000, 300, 150, 250)
    table = (
        "repetition,phase,batch,target,units,mean_ms,prefill_tokens,prefill_tok_s\n"
        "1,prefill,,,2,128.0,2048,8000.0\n1,decode,2,true,127,6.6,,\n"
        "all,prefill,,,2,128.0,2048,8000.0\nall,decode,2,true,127,6.6,,\n"
    )
    assert [figures(row) for row in rows(table)] == [(2, 1024, None, 8000, None, None, None)]


def test_a_fine_tuning_run_is_not_a_sweep():
    result = read(out.FINETUNE)
    (run,) = result.finetune_runs
    assert result.sweeps == []
    assert (run.peak_reserved_gib, run.estimated_gib, run.tokens_per_second, run.outcome) == (4.5, 6, 2500, "ok")
    assert (run.config, run.environment) == ({"lora_rank": "16"}, {"cuda": "12.4"})


@pytest.mark.parametrize(("happened", "outcome"), [(True, "oom"), (False, "failed")])
def test_a_failed_fine_tuning_run_has_no_zeros(happened, outcome):
    ended = {"success": False, "measured": {}, "tokens_per_second": 0.0, "oom": {"happened": happened}}
    (run,) = read(out.FINETUNE | ended).finetune_runs
    assert (run.outcome, run.peak_reserved_gib, run.tokens_per_second) == (outcome, None, None)
