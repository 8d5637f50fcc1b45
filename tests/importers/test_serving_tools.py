import json

import pytest

import tool_output as out
from importing import figures, read, rows


def test_sglang_uses_measured_lengths_and_leaves_failures_unknown():
    (sweep,) = read(out.SGLANG).sweeps
    assert figures(sweep.rows[0]) == (8, 2000, 500, None, 400, 62.5, 250)
    assert "failed_requests" not in sweep.rows[0]
    setup = sweep.setup
    assert (setup.model, setup.device_count, setup.speculation, setup.draft_tokens) == ("acme/Tiny-8B", 2, "eagle", 4)


@pytest.mark.parametrize(
    ("changes", "streams"),
    [
        ({"max_concurrency": 64}, 40),
        ({"max_concurrency": None}, 8),
        ({"max_concurrency": 32, "request_rate": 2, "concurrency": 3.4}, 3),
        ({"request_rate": 2}, 8),
        ({"max_concurrency": None, "concurrency": 0.2}, 1),
    ],
)
def test_the_cap_is_not_always_the_load(changes, streams):
    assert rows(out.SGLANG | changes)[0]["concurrency"] == streams


def test_one_token_replies_are_a_prefill_point():
    run = out.SGLANG | {"total_output_tokens": 40, "total_output_tokens_retokenized": 3, "median_tpot_ms": 0}
    (row,) = rows(run | {"mean_itl_ms": 0})
    assert (figures(row), row["outcome"]) == ((8, 2000, 1, 1600, None, None, 250), "ok")


def test_rejected_requests_give_no_speeds_without_the_submitters_say():
    run = out.SGLANG | {"total_output_tokens_retokenized": 40, "mean_itl_ms": 0}
    result = read(run)
    assert figures(result.sweeps[0].rows[0]) == (8, 2000, 500, None, None, None, None)
    assert "--keep-doubtful" in result.warnings[0]
    assert rows(run, keep_doubtful=True)[0]["decode_tok_s"] == 400


def test_details_count_the_failures_and_their_text_is_not_read():
    details = {"output_lens": [500] * 40 + [0] * 2, "itls": [[0.01, 2e-05], []], "generated_texts": ['a "] b\\', "c"]}
    assert rows(out.SGLANG | details)[0]["failed_requests"] == 2


def test_a_cache_report_gives_the_cache_state():
    (row,) = rows(out.SGLANG | {"cache_report": {"total_cached_tokens": 60_000}})
    assert (row["cache_state"], row["cached_tokens"]) == ("warm", 1500)


@pytest.mark.parametrize(("disabled", "warnings"), [(False, 1), (True, 0)])
def test_repeated_totals_warn_of_the_prefix_cache(disabled, warnings):
    line = json.dumps(out.SGLANG | {"server_info": {"disable_radix_cache": disabled}}) + "\n"
    result = read(line * 2)
    assert (len(result.sweeps[0].rows), len(result.warnings)) == (2, warnings)


def test_older_vllm_prints_the_cap_above_the_banner():
    first, second = rows(out.VLLM_CONSOLE + out.VLLM_CONSOLE.replace("concurrency: 1", "concurrency: 4"))
    assert figures(first) == (1, 2000, 256, 4000, 100, 100, 500)
    assert figures(second) == (4, 2000, 256, None, 85.33, 100, 500)


def test_console_labels_match_behind_a_prefix_in_any_case():
    text = "".join(f"[pod 12:00:01] {line.upper()}\n" for line in out.VLLM_CONSOLE.splitlines())
    assert rows(text) == rows(out.VLLM_CONSOLE)


def test_a_run_with_no_success_is_a_failed_row():
    (row,) = rows({"model_id": "acme/Tiny-8B", "num_prompts": 8, "completed": 0, "output_throughput": 0.0})
    assert (row["outcome"], row["failed_requests"], row["samples"], row["decode_tok_s"]) == ("failed", 8, None, None)


@pytest.mark.parametrize(("throughput", "per_stream"), [(256.0, 64), (128.0, None)])
def test_one_batch_server_decode_may_include_prefill(throughput, per_stream):
    run = {"batch_size": 4, "input_len": 1024, "output_len": 64, "latency": 2.0, "overall_throughput": 2176.0}
    (row,) = rows(run | {"output_throughput": throughput, "input_throughput": 4096.0, "last_ttft": 1.0})
    assert figures(row) == (4, 1024, 64, 4096, throughput, per_stream, None)


def test_guidellm_reads_streams_and_inter_token_latency():
    (row,) = rows(out.GUIDELLM)
    assert (figures(row), row["failed_requests"]) == ((4, 256, 128, None, 350, 100, 50), 2)


def test_genai_perf_converts_units():
    (sweep,) = read(out.GENAI_PERF).sweeps
    assert (sweep.setup.tool, figures(sweep.rows[0])) == ("genai-perf", (4, 1000, 100, None, 180, 50, 250))


@pytest.mark.parametrize(
    ("config", "streams"),
    [
        ({"phases": [{"name": "warmup", "concurrency": 1}, {"name": "profiling", "concurrency": 16}]}, 16),
        ({"loadgen": {"request_rate": 3}}, 6),
    ],
)
def test_aiperf_concurrency(config, streams):
    assert rows(out.GENAI_PERF | {"input_config": config})[0]["concurrency"] == streams


def test_aiperf_csv_takes_the_concurrency_from_the_submitter():
    text = (
        "Metric,avg,min,max,sum,p50\r\nRequest Latency (ms),9,9,9,9,9\r\nTime to First Token (ms),1,1,1,1,100.00\r\n"
        'Input Sequence Length (tokens),"1,000.00",1,1,1,1\r\n\r\nMetric,Value\r\nRequest Count,20.00\r\n'
    )
    assert "--concurrency" in read(text).warnings[0]
    assert figures(rows(text, concurrency=1)[0]) == (1, 1000, None, 10_000, None, None, 100)


def test_llama_benchy_with_prefix_caching():
    loading, warm = rows(out.BENCHY_CSV)
    assert figures(loading) == (2, 4096, None, 3000, 90, 46, None)
    assert figures(warm) == (2, 6144, 32, 2500, 88, 45, None)
    assert (warm["cache_state"], warm["prefill_tokens"], loading.get("cache_state")) == ("warm", 2048, None)


def test_a_tools_csv_survives_a_spreadsheet():
    saved = out.BENCHY_CSV.replace(",", ";").replace(".", ",").replace("3000", "3.000").replace("t_s_mean", "T S Mean")
    assert rows(saved) == rows(out.BENCHY_CSV)


@pytest.mark.parametrize("columns", ["t/s | peak t/s", "t/s (total) | t/s (req)"])
def test_a_llama_benchy_table_with_columns_cut_is_still_its_own(columns):
    (sweep,) = read(f"| test | {columns} |\n|-|-|-|\n| pp2048 | 900 | 900 |\n| tg32 | 40 | 40 |\n").sweeps
    assert (sweep.setup.tool, sweep.setup.engine) == ("llama-benchy", None)
    assert [figures(row) for row in sweep.rows] == [(1, 2048, 32, 900, 40, 40, None)]
