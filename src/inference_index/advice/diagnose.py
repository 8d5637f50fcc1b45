"""The answer of `index diagnose`: whether a speed is normal for its setup, why not, and what would be faster."""

from collections.abc import Sequence
from dataclasses import replace

from inference_index.advice import messages
from inference_index.advice.causes import Case, RankedCause, cause_sentences, ranked_causes
from inference_index.advice.choice import estimate_with
from inference_index.advice.commands import launch_of
from inference_index.advice.document import Document, offload_document, speed_document
from inference_index.advice.estimate import FitEstimate
from inference_index.advice.faster import faster_document
from inference_index.advice.fit import rests_on, setup_words
from inference_index.advice.messages import message
from inference_index.advice.query import Query, asked_weights, engine_for, ladder
from inference_index.advice.report import NO_FACTS, Judged, LogFacts, Reported, filled_to, judge
from inference_index.errors import RegistryError
from inference_index.perf.costs import PHASES
from inference_index.perf.speed import backend_of
from inference_index.units import number

# Of several, the first counts.
VERDICTS = ("slow", "fast", "normal")


def as_run(query: Query) -> FitEstimate:
    """What is left open is as people have it: the usual weights, and the engine's own defaults."""
    engine = engine_for(query)
    weights = asked_weights(query, engine) if query.asks_weights else ladder(query, engine)[0]
    return estimate_with(query, engine, weights)


def diagnosis_document(query: Query, reported: Sequence[Reported], facts: LogFacts = NO_FACTS) -> Document:
    fit = as_run(query)
    judged = [each for figure in reported if (each := judge(fit, query.options, figure))]
    if not judged:
        raise RegistryError(message("error.no_expectation"))
    typical = _typical(judged)
    verdict = min((each.verdict for each in typical), key=VERDICTS.index)
    leaning = "fast" if verdict == "fast" else min((each.leaning for each in typical), key=VERDICTS.index)
    causes = ranked_causes(Case(fit, query.options, facts, typical), leaning)
    setup = fit.setup
    return {
        "verdict": verdict,
        "summary": {
            "setup": setup_words(setup),
            "figures": [_figure_words(each) for each in typical],
            "causes": message(f"diagnosis.causes_{verdict}"),
            "remarks": _remarks(query, fit, typical, verdict, causes),
        },
        "hardware": [device.id for device in setup.machine.devices],
        "model": setup.model.id,
        "precision": setup.weights.precision,
        "engine": setup.workload.engine,
        "offload": offload_document(fit),
        "expected": _expected(fit, typical),
        "figures": [_figure(each) for each in judged],
        "causes": [_cause(each, setup.workload.engine) for each in causes],
        "command": _command_against_a_spill(query, fit, causes),
        "changes": faster_document(_pinned(query, fit), fit),
        "rests_on": rests_on(fit),
    }


def _command_against_a_spill(query: Query, fit: FitEstimate, causes: list[RankedCause]) -> str | None:
    may_have_spilled = any(each.cause.kind == "offload" for each in causes)
    return launch_of(fit.setup).command if may_have_spilled and fit.runs and not query.asks_offload else None


def _typical(judged: list[Judged]) -> list[Judged]:
    """Of each phase, the figure that lies in the middle against what is expected."""
    typical = []
    for phase in PHASES:
        if own := sorted((each for each in judged if each.reported.phase == phase), key=lambda each: each.ratio):
            typical.append(own[(len(own) - 1) // 2])
    return typical


def _pinned(query: Query, fit: FitEstimate) -> Query:
    """The question with nothing left to choose, so that a change's gain is its own."""
    workload = fit.setup.workload
    pins = {"engine": workload.engine, "kv_dtype": workload.cache_type, "ubatch": workload.ubatch}
    options = replace(query.options, backend=backend_of(fit.setup), **pins)  # type: ignore[arg-type]
    return replace(query, options=options, own_weights=fit.setup.weights)


def _expected(fit: FitEstimate, typical: list[Judged]) -> Document | None:
    """A speed whose ranges are those of the verdict."""
    first = typical[0]
    expected = speed_document(replace(fit, setup=filled_to(fit.setup, first.reported.context), verdict="fits"))
    assert expected
    for each in typical:
        if each.reported.phase == "decode":
            expected |= {"decode_tok_s_per_stream": each.normal._asdict(), "basis": each.basis}
        else:
            expected |= {"prefill_tok_s": each.normal._asdict(), "prefill_basis": each.basis}
    sweeps = [run.sweep for each in typical for run in each.speed.matching_runs]
    return expected | {"sweep_ids": list(dict.fromkeys(sweeps))}


def _figure(judged: Judged) -> Document:
    phase, tok_s, context, _ = judged.reported
    expected = {"expected": judged.normal._asdict(), "basis": judged.basis}
    return {"phase": phase, "tok_s": tok_s, "context_tokens": context, "verdict": judged.verdict, **expected}


def _figure_words(judged: Judged) -> str:
    reported, normal = judged.reported, judged.normal
    return message(
        f"diagnosis.{judged.basis}",
        phase=message(f"phase.{reported.phase}").capitalize(),
        rate=number(reported.tok_s, 2 if reported.tok_s < 1 else 1),
        at=message("diagnosis.at", context=messages.tokens_words(reported.context)) if reported.context else "",
        verdict=judged.verdict,
        expected=messages.rough(normal.value) if judged.basis == "predicted" else number(normal.value),
        low=messages.rough(normal.low),
        high=messages.rough(normal.high),
    )


def _remarks(
    query: Query, fit: FitEstimate, typical: list[Judged], verdict: str, causes: list[RankedCause]
) -> list[str]:
    setup, plan = fit.setup, fit.setup.offload
    remarks = [message("diagnosis.engine", engine=setup.workload.engine, backend=backend_of(setup))]
    if setup.offloads:
        what = messages.offload_words(setup.model.layers, plan)
        remarks.append(message("diagnosis.needs_offload" if fit.offload_planned else "diagnosis.offload", what=what))
    if fit.obstacle:
        remarks.append(fit.obstacle)
    if query.options.speculation and not setup.workload.drafter:
        remarks.append(message("diagnosis.plain"))
    if not (query.asks_weights or setup.weights.precision == setup.model.native_precision):
        remarks.append(message("diagnosis.precision"))
    if not all(each.reported.context for each in typical):
        remarks.append(message("diagnosis.context"))
    if verdict != "normal" and not any(each.explains for each in causes):
        remarks.append(message("diagnosis.partly" if causes else "diagnosis.unexplained"))
    return remarks


def _cause(ranked: RankedCause, engine: str) -> Document:
    cause = ranked.cause
    return {"kind": cause.kind, **cause_sentences(cause, engine), "is_fact": cause.is_fact, "explains": ranked.explains}
