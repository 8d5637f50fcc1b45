"""NInfer: ninfer_bench as JSON, CSV or text, the server's request log, and the command line's summary."""

import re
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean
from typing import Any

from inference_index.importers.blocks import labelled_blocks
from inference_index.importers.failures import failed_row
from inference_index.importers.grids import Grid, take_grids
from inference_index.importers.one_stream import one_stream_row
from inference_index.importers.result import Item, Point, ReadOptions, Row, Setup
from inference_index.importers.source import Source
from inference_index.importers.values import (
    count,
    day,
    dig,
    figure,
    mapping,
    middle,
    model_name,
    number,
    objects,
    plain,
    ratio,
    scaled,
    settings,
    spread,
    whole,
)
from inference_index.records.rows import make_row

# In a reply this short, the decode timer holds a round or two and little else.
_SHORTEST_REPLY = 5
_FLAGS = ("prefill_chunk", "proposal_head", "mtp_proposal_head", "decode_path", "prefix_reuse", "text_only")


def read(source: Source, options: ReadOptions) -> Iterator[Item]:
    for line, report in source.take(lambda data: data.get("artifact_type") == "ninfer_bench_report"):
        yield from _report(report, line)
    for grid in take_grids(source, "decode_output_tok_s_mean", "n_prompt", "n_gen"):
        yield from grid.warnings()
        for line, test in grid.documents():
            yield Point(_setup("ninfer_bench", test), _test_row(test), line)
    for grid in take_grids(source, "decode out t/s", "n_prompt", "n_gen"):
        yield from _text_report(source, grid)
    for grid in take_grids(source, "repetition", "phase", "batch"):
        yield from _phase_table(grid)
    yield from _request_log(source)
    yield from _summaries(source)


def _setup(tool: str, fields: dict[str, Any]) -> Setup:
    """Schemas and forks move keys between sections, so callers pass the sections merged."""
    drafts = (whole(fields.get(key)) for key in ("draft_tokens", "mtp_draft_tokens", "mtp_draft_window", "mtp_k"))
    draft = next((tokens for tokens in drafts if tokens is not None), None)
    method = plain(fields.get("speculative_backend")) or (None if draft is None else "mtp" if draft else "none")
    return Setup(
        tool=tool,
        model=model_name(fields.get("target") or fields.get("model_name") or fields.get("model") or fields.get("path")),
        weights_bytes=count(fields.get("file_size_bytes") or fields.get("size_bytes")),
        precision=plain(fields.get("weights_id")),
        device=plain(fields.get("gpu_name")),
        device_memory_mib=count(ratio(fields.get("total_device_memory_bytes"), 2**20)),
        engine="ninfer",
        max_context=count(fields.get("max_context")),
        kv_type=plain(fields.get("kv_cache")),
        speculation=method,
        draft_tokens=draft or None,
        config=settings(fields, _FLAGS),
        rig=settings({"cuda": fields.get("cuda_runtime_version")}, ["cuda"]),
    )


def _merged(data: dict[str, Any], *sections: str) -> dict[str, Any]:
    return {key: value for section in sections for key, value in mapping(data.get(section)).items()}


def _report(report: dict[str, Any], line: int) -> Iterator[Item]:
    fields = _merged(report, "environment", "artifact", "load", "configuration", "config")
    setup = _setup("ninfer_bench", fields)
    if "tests" not in report:
        yield Point(setup, _summary_row(report), line)
    for test in objects(report.get("tests")):
        timings = [mapping(rep.get("timings")) for rep in objects(test.get("reps"))]
        phases = ("prepare_seconds", "vision_seconds", "prefill_seconds")
        ttft = middle([sum(figure(timing.get(phase)) or 0 for phase in phases) for timing in timings])
        acceptance = dig(test, "speculative", "acceptance_rate")
        yield Point(setup, _test_row(fields | test | {"ttft": ttft, "spec_acceptance_rate": acceptance}), line)


def _test_row(test: dict[str, Any]) -> Row:
    prompt, generated = whole(test.get("n_prompt")), count(test.get("n_gen"))
    streams = count(test.get("concurrency")) or 1
    prefill = figure(test.get("prefill_tok_s_mean")) if prompt else None
    decode = figure(test.get("decode_output_tok_s_mean")) if generated else None
    deviation = number(test.get("decode_output_tok_s_stddev")) if decode else None
    accepted = figure(test.get("spec_acceptance_rate"))
    return make_row(
        concurrency=streams,
        context_tokens=prompt,
        context_scope="filled" if prompt == 0 else None,
        output_tokens=generated,
        prefill_tok_s=prefill,
        prefill_tok_s_stddev=number(test.get("prefill_tok_s_stddev")) if prefill else None,
        prefill_scope="per_request" if prefill else None,
        decode_tok_s=decode if streams == 1 else None,
        decode_tok_s_stddev=deviation if streams == 1 else None,
        decode_tok_s_per_stream=decode,
        decode_tok_s_per_stream_stddev=deviation,
        decode_scope="per_stream" if decode and streams == 1 else None,
        ttft_ms_p50=scaled(test.get("ttft"), 1000) if prompt else None,
        cache_state="cold",
        samples=count(test.get("repetitions")),
        note=f"{accepted:.0%} of draft tokens were accepted." if accepted and decode else None,
    )


def _summary_row(report: dict[str, Any]) -> Row:
    """The newest report: one workload, with rates over all streams."""
    repetitions = objects(report.get("repetitions"))
    requests = [request for repetition in repetitions for request in objects(repetition.get("requests"))]

    def mean(key: str) -> int | None:
        return count(fmean(number(request.get(key)) or 0 for request in requests)) if requests else None

    streams = count(dig(report, "benchmark", "concurrency"))
    prefill = figure(dig(report, "summary", "prefill_tokens_per_second"))
    decode = figure(dig(report, "summary", "decode_tokens_per_second"))
    return make_row(
        concurrency=streams,
        context_tokens=mean("prompt_tokens"),
        output_tokens=mean("output_tokens"),
        prefill_tok_s=prefill,
        prefill_scope="total" if prefill else None,
        decode_tok_s=decode,
        decode_tok_s_per_stream=ratio(decode, streams),
        decode_scope="total" if decode else None,
        ttft_ms_p50=scaled(middle([request.get("first_token_seconds") for request in requests]), 1000),
        samples=len(repetitions) or None,
    )


def _text_report(source: Source, grid: Grid) -> Iterator[Item]:
    facts = source.find(r"^(target|model|weights|gpu|config): +(.+)")
    said = {match[1]: match[2] for match in facts.between(grid.line - 30, grid.line)}
    fields = said | dict(re.findall(r"\b(\w+)=(\S+)", said.get("config", "")))
    fields |= {"gpu_name": said.get("gpu", "").split(" (")[0], "weights_id": said.get("weights")}
    yield from grid.warnings()
    for line, cells in grid.documents():
        prefill, decode = cells.get("prefill t/s"), cells["decode out t/s"]
        rates = {
            "prefill_tok_s_mean": prefill,
            "prefill_tok_s_stddev": spread(prefill),
            "decode_output_tok_s_mean": decode,
            "decode_output_tok_s_stddev": spread(decode),
        }
        yield Point(_setup("ninfer_bench", fields), _test_row(fields | cells | rates), line)


def _phase_table(grid: Grid) -> Iterator[Item]:
    """The newest CSV: a prefill line for each repetition and for `all`, and decode times for each step."""
    yield "this ninfer_bench CSV times decode steps, not tokens, so only prefill is imported; its JSON has both"
    lines = grid.documents()
    repetitions = {cells["repetition"] for _, cells in lines} - {"all"}
    targets = (count(cells["batch"]) for _, cells in lines if cells.get("target") == "true")
    streams = next(targets, None)
    for line, cells in lines:
        if cells["phase"] == "prefill" and cells["repetition"] == "all":
            row = make_row(
                concurrency=streams,
                context_tokens=count(ratio(cells.get("prefill_tokens"), len(repetitions) * (streams or 0))),
                prefill_tok_s=figure(cells.get("prefill_tok_s")),
                prefill_scope="total",
                samples=len(repetitions) or None,
            )
            yield Point(_setup("ninfer_bench", {}), row, line)


def _request_log(source: Source) -> Iterator[Item]:
    setup = _setup("ninfer-serve", {})
    running: set[str] = set()
    overlapped: set[str] = set()
    for line, event in source.take(lambda data: data.get("artifact_type") == "ninfer_serve_request_log"):
        request = str(dig(event, "request", "request_id"))
        if event.get("event") == "server_start":
            setup = _setup("ninfer-serve", _merged(event, "environment", "artifact", "engine"))
            running, overlapped = set(), set()
        elif event.get("event") == "request_start":
            running.add(request)
            if len(running) > 1:
                overlapped |= {request} if len(running) > 2 else running
        elif event.get("event") == "request_error":
            running.discard(request)
            yield Point(setup, failed_row("failed", "The server logged an error for this request."), line)
        elif event.get("event") == "request_done":
            running.discard(request)
            result, seconds = mapping(event.get("result")), mapping(event.get("timings_seconds"))
            prompt, cached = count(result.get("prompt_tokens")), whole(result.get("prefix_cache_hit_tokens"))
            generated = count(result.get("completion_tokens"))
            prefill = ratio((prompt or 0) - (cached or 0), seconds.get("prefill"))
            decode = ratio((generated or 0) - 1, seconds.get("decode"))
            row = _request_row(prompt, cached, generated, prefill, decode)
            if request in overlapped:
                row |= {"concurrency": None, "note": "Other requests were in flight."}
            if decode and not row["decode_tok_s"]:
                yield f"line {line}: a reply of {generated} tokens is too short to time, so it has no decode rate"
            named = replace(setup, model=setup.model or model_name(dig(event, "request", "model")))
            yield Point(named, row, line, day((figure(event.get("timestamp_unix_ms")) or 0) / 1000))


def _summaries(source: Source) -> Iterator[Item]:
    for line, block in labelled_blocks(source, r"^summary +(\S+(?: \S+)*)  +(.+)", "target"):
        if block.keys() & {"prefill speed", "decode speed"}:
            row = _request_row(
                count(block.get("prompt tokens")),
                whole(block.get("reused prompt tokens")),
                count(block.get("generated tokens")),
                figure(block.get("prefill speed")),
                figure(block.get("decode speed")),
            )
            reserved = block.get("gpu reserved total", "")
            row["peak_vram_gb"] = ratio(reserved, 1024 if "MiB" in reserved else 1)
            fields = {label.replace(" ", "_"): value for label, value in block.items()}
            yield Point(_setup("ninfer", fields | {"kv_cache": block.get("kv cache dtype")}), row, line)


def _request_row(
    prompt: int | None, cached: int | None, generated: int | None, prefill: float | None, decode: float | None
) -> Row:
    too_short = generated and generated < _SHORTEST_REPLY
    return one_stream_row(prompt, generated, prefill, None if too_short else decode, cached)
