"""Whether a row's prompt was computed (cold) or came from the prefix cache (warm)."""

from typing import NamedTuple

from inference_index.domain.cache_states import state_in_field, state_in_words, state_of_cached
from inference_index.domain.figures import FIRST_TOKEN, PREFILL
from inference_index.perf.ceilings import Ceiling
from inference_index.readings.lengths import by_context, by_reply
from inference_index.readings.points import Point
from inference_index.records.loose import count
from inference_index.units import number

TWIN_RATIO = 5
# How much sooner than the sweep's own prefill allows. Prefill speed varies with context, so a far one needs more.
NEAR_RATIO, FAR_RATIO = 3, 10
_FAR_MIN_TOKENS = 1024  # shorter prompts time overhead rather than prefill
# The same words for every row, so that a table has one note for all that it holds for.
_BY_TWIN = f"The first token came at least {TWIN_RATIO} × {{}} than in a row with the same context and streams."


class _Reference(NamedTuple):
    """A one-stream prefill that is not known to be warm."""

    point: Point
    tokens: int
    tok_s: float


def read_cache(points: list[Point], beyond_any_device: Ceiling | None) -> None:
    """Give each point its cache state: stated if the row says, else inferred, else unknown."""
    for point in points:
        _read_stated(point)
    timed = [point for point in points if point.context_tokens and not point.configured and point.outcome == "ok"]
    for twins in twin_groups(timed):
        _read_twins(twins)
    for point in points:
        speed = point.value(PREFILL)
        if point.cache == "unknown" and speed and beyond_any_device and speed > beyond_any_device.tok_s:
            point.cache = "warm"
            point.cache_reason = f"No hardware could compute {number(speed)} tok/s: {beyond_any_device.explain()}."
    if len(timed) < 2:  # there is no other point to hold it against
        return
    references = _references(timed)
    for point in timed:
        wait = _wait_ms(point) if point.concurrency == 1 else point.value(FIRST_TOKEN)
        if point.cache == "unknown" and wait:
            _read_too_soon(point, wait, [each for each in references if each.point is not point])


def twin_groups(points: list[Point]) -> list[list[Point]]:
    """Each set of two or more points with equal streams and load, and nearly equal contexts.

    In a loop the wait for a first token also depends on how long the other replies are, so those must be alike too.
    """
    if len(points) < 2:
        return []
    by_load: dict[object, list[Point]] = {}
    for point in points:
        load = point.load if point.concurrency != 1 else None
        by_load.setdefault((point.concurrency, load, point.request_rate), []).append(point)
    groups = []
    for alike in by_load.values():
        is_loop = alike[0].load in ("closed", "open") and alike[0].concurrency != 1
        for group in by_context(alike, 0.02):
            groups += by_reply(group) if is_loop else [group]
    return [group for group in groups if len(group) > 1]


def _read_stated(point: Point) -> None:
    for key, read in (("cache_state", state_in_field), ("cache", state_in_field), ("status", state_in_words)):
        stated = point.row.get(key)
        if isinstance(stated, str | bool) and (state := read(str(stated))) != "unknown":
            point.cache, point.cache_reason = state, f"Stated by the row's {key}."
            return
    cached = count(point.row.get("cached_tokens"))
    if counted := state_of_cached(cached, point.context_tokens):
        point.cache, point.cache_reason = counted, f"The row reports {number(cached)} cached tokens."


def _wait_ms(point: Point) -> float | None:
    wait, speed = point.value(FIRST_TOKEN), point.value(PREFILL)
    if wait or not speed or "prefill_tokens" in point.row:
        return wait
    return (point.context_tokens or 0) / speed * 1000


def _read_twins(twins: list[Point]) -> None:
    waits = [(point, wait) for point in twins if (wait := _wait_ms(point))]
    # A row stated warm cannot stand for the cold twin, nor the other way round.
    slowest = max((wait for point, wait in waits if point.cache != "warm"), default=0)
    fastest = min((wait for point, wait in waits if point.cache != "cold"), default=slowest)
    for point, wait in waits:
        if point.cache != "unknown":
            continue
        if slowest >= TWIN_RATIO * wait:
            point.cache = "warm"
            point.cache_reason = _BY_TWIN.format("sooner")
        elif wait >= TWIN_RATIO * fastest and not point.may_be_cached:  # slower than a full hit may be a partial one
            point.cache = "cold"
            point.cache_reason = _BY_TWIN.format("later")


def _references(points: list[Point]) -> list[_Reference]:
    """Of each doubling of the context, the slowest and the fastest. That keeps the work linear in a long sweep."""
    by_doubling: dict[int, list[_Reference]] = {}
    for point in points:
        tokens, speed = point.context_tokens or 0, point.value(PREFILL)
        if speed and point.concurrency == 1 and point.cache != "warm" and "prefill_tokens" not in point.row:
            by_doubling.setdefault(tokens.bit_length(), []).append(_Reference(point, tokens, speed))
    return [end(alike, key=lambda each: each.tok_s) for alike in by_doubling.values() for end in (min, max)]


def _read_too_soon(point: Point, wait: float, references: list[_Reference]) -> None:
    context = point.context_tokens or 0
    close = [each.tok_s for each in references if context / 2 < each.tokens < context * 2]
    far = [each.tok_s for each in references if each.tokens >= _FAR_MIN_TOKENS]
    if close:  # the fastest neighbour may itself be a cache hit, so the slowest counts too, as a twin would
        tests = [(max(close), NEAR_RATIO), (min(close), TWIN_RATIO)]
    elif far:
        tests = [(max(far), FAR_RATIO)]
    else:
        return
    for speed, ratio in tests:
        needed_ms = context / speed * 1000
        if needed_ms >= ratio * wait:
            point.cache = "warm"
            point.cache_reason = (
                f"Its prompt took {number(wait)} ms; at this sweep's prefill of"
                f" {number(speed)} tok/s, {number(context)} tokens take {number(needed_ms, 0)} ms."
            )
            return
