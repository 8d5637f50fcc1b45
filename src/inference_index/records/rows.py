"""The sweep rows that we write: v1's columns, plus the keys that state what v1 leaves open."""

from typing import Any, Literal, TypedDict, Unpack

Row = dict[str, Any]
Outcome = Literal["ok", "oom", "timeout", "refused", "failed", "not_run"]


class RowFields(TypedDict, total=False):
    concurrency: int | None
    context_tokens: int | None
    output_tokens: int | None
    prefill_tok_s: float | None
    decode_tok_s: float | None
    decode_tok_s_per_stream: float | None
    ttft_ms_p50: float | None
    peak_vram_gb: float | None  # GiB, over all devices
    samples: int | None
    status: str

    outcome: Outcome
    decode_scope: Literal["total", "per_stream"] | None  # of decode_tok_s
    prefill_scope: Literal["total", "per_request"] | None
    context_scope: Literal["filled", "configured"] | None  # configured: the server's limit, not the prompt
    prefill_tokens: int | None  # the tokens that prefill_tok_s timed, where that is not the whole context
    cache_state: Literal["cold", "warm"] | None
    cached_tokens: int | None
    failed_requests: int | None
    # Sample standard deviations, over `samples`.
    prefill_tok_s_stddev: float | None
    decode_tok_s_stddev: float | None
    decode_tok_s_per_stream_stddev: float | None
    ttft_ms_stddev: float | None
    power_w: float | None  # mean measured draw, over all devices
    planned_point: str | None  # the point of a plan that this row answers, such as 512k_1_c1
    marker: str | None  # a campaign runner's own status word, as emitted
    note: str | None


V1_FIGURES = (
    "concurrency",
    "context_tokens",
    "output_tokens",
    "prefill_tok_s",
    "decode_tok_s",
    "decode_tok_s_per_stream",
    "ttft_ms_p50",
    "peak_vram_gb",
    "samples",
)


def make_row(**fields: Unpack[RowFields]) -> Row:
    """A strict v1 row: every v1 column is present, and our own keys only where they have a value."""
    stated = {key: value for key, value in fields.items() if value is not None}
    return dict.fromkeys(V1_FIGURES) | {"status": "observed", "outcome": "ok"} | stated
