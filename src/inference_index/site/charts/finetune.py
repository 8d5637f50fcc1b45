"""The charts of fine-tuning runs."""

from collections import defaultdict

from inference_index.readings.finetune import run_title, underestimated
from inference_index.records.finetune import FinetuneRun
from inference_index.site.charts.axes import doubling_axis, value_axis
from inference_index.site.charts.chart import Chart, Mark, Series, chart, in_parts
from inference_index.units import number


def against_length(runs: list[FinetuneRun], setups: dict[str, str]) -> list[Chart]:
    """A line holds runs that differ in nothing but their sequence length."""
    lines = defaultdict(list)
    for run in runs:
        name = f"{run_title(run).replace(f'{run.seq_len:,} ×', 'batch')} · {setups[run.id]}"
        tip = f"{run_title(run)}: {number(run.measured_gib, 2)} GiB"
        lines[name].append(Mark(run.seq_len, run.measured_gib or 0, tip))
    series = [Series(name, marks) for name, marks in sorted(lines.items()) if len({mark.x for mark in marks}) > 1]
    marks = [mark for each in series for mark in each.marks]
    if not marks:
        return []
    x = doubling_axis("Sequence length (tokens)", [mark.x for mark in marks])
    y = value_axis("GiB", [mark.y for mark in marks])
    return [chart(title, x, y, drawn, note) for title, drawn, note in in_parts("Measured memory", series)]


def against_estimate(runs: list[FinetuneRun]) -> Chart | None:
    marks: dict[bool, list[Mark]] = defaultdict(list)
    for run in runs:
        if (run.estimated_gib or 0) > 0.001:
            tip = f"{run_title(run)}: ≈ {number(run.estimated_gib, 2)} GiB, measured {number(run.measured_gib, 2)}"
            marks[underestimated(run)].append(Mark(run.estimated_gib or 0, run.measured_gib or 0, tip))
    sizes = [size for group in marks.values() for mark in group for size in mark[:2]]
    if len(sizes) < 4:
        return None
    y = value_axis("Measured (GiB)", sizes)
    names = {False: "estimate held", True: "under-estimate"}
    series = [Series(names[under], marks[under], joined=False) for under in sorted(marks)]
    equal = Series("estimate = measurement", [Mark(size, size, "") for size in (min(sizes), max(sizes))], dashed=True)
    x = y._replace(label=y.label.replace("Measured", "Estimated"))
    return chart("Estimate against measurement", x, y, [*series, equal])
