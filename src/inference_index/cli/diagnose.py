"""`index diagnose`: its document for a terminal."""

import shlex
from pathlib import Path
from typing import Any

import click

from inference_index.advice.ask import ask_diagnose
from inference_index.advice.diagnose import VERDICTS
from inference_index.advice.document import Document
from inference_index.advice.messages import message
from inference_index.advice.options import BadOptions, Options
from inference_index.advice.results import Results
from inference_index.catalogue.resolve import Say
from inference_index.cli.asking import answer, question_options
from inference_index.cli.fit import faster_lines, wrapped
from inference_index.cli.options import format_option, load_root
from inference_index.cli.output import echo, echo_json, one_line, say
from inference_index.errors import RegistryError

_MOST_RUNS = 3


@click.command("diagnose")
@click.argument("log", required=False, type=click.Path(exists=True, allow_dash=True, path_type=Path))
@question_options("diagnose")
@click.option("--only", multiple=True, metavar="N|TEXT", help="Of a log with several setups, take this one.")
@format_option("text", "json")
def command(log: Path | None, root: Path | None, only: tuple[str, ...], output: str, **typed: Any) -> None:
    """Say whether a speed is normal for its setup, why it is not, and what would be faster. No registry is needed.

    LOG is any output that `index import` reads, or - for standard input. Without one, give --decode or --prefill
    with --hardware and --model. An option comes before what the log says.
    """
    if only and not log:
        raise click.UsageError("--only goes with a log.")

    def ask(results: Results, options: Options, say: Say) -> Document:
        return _ask_about_log(results, log, only, options) if log else ask_diagnose(results, options, say)

    diagnosis = answer(ask, "diagnose", root, typed)
    if output == "json":
        echo_json(diagnosis)
        return
    echo("\n".join(diagnosis_lines(diagnosis)))
    echo(f"\nTo record this run, in a checkout of the registry:\n  {_recording(log, only, diagnosis)}")


def _ask_about_log(results: Results, log: Path, only: tuple[str, ...], options: Options) -> Document:
    """Of several setups, the first that is slow, or else the first that is fast."""
    from inference_index.advice.from_log import ask_about_run, run_in_log  # a typed speed needs no importer
    from inference_index.contribute.raw_files import read_files, sweeps_in
    from inference_index.importers import ReadOptions

    sweeps = [each.sweep for each in sweeps_in(read_files([log], ReadOptions())[0], only)]
    if not sweeps:
        raise BadOptions("The log holds no speeds of one machine.")
    answered: list[tuple[Document, str, list[str]]] = []
    refusals = []
    for sweep in sweeps:
        remarks: list[str] = []
        try:
            run = run_in_log(results.catalogue, sweep, options, remarks.append)
            answered.append((ask_about_run(results, run, options, remarks.append), sweep.label, remarks))
        except RegistryError as error:
            refusals.append(error)
    if not answered:
        raise refusals[0]
    diagnosis, label, remarks = min(answered, key=lambda each: VERDICTS.index(each[0]["verdict"]))
    if len(sweeps) > 1:
        remarks.insert(0, f"The log holds {len(sweeps)} setups, and this is {label!r}. --only takes another.")
    for remark in remarks:
        say(one_line(remark))
    return diagnosis


def diagnosis_of_sweep(root: Path, sweep_id: str) -> Document | None:
    """None where no speed can be expected of its setup."""
    from inference_index.advice.from_log import ask_about_sweep
    from inference_index.advice.from_registry import results_from
    from inference_index.readings.registry import Readings

    snapshot = load_root(root)
    readings = Readings(snapshot.registry, snapshot.config, snapshot.blob)
    if sweep_id not in readings.sweeps:
        return None
    try:
        return ask_about_sweep(results_from(readings), readings.sweeps[sweep_id])
    except RegistryError as error:
        say(one_line(f"It cannot be said whether that is normal. {error}"))
        return None


def diagnosis_lines(diagnosis: Document) -> list[str]:
    summary = diagnosis["summary"]
    lines = [one_line(f"Verdict: {diagnosis['verdict']}. {summary['setup']}")]
    lines += [wrapped(sentence) for sentence in (*summary["figures"], " ".join(summary["remarks"]))]
    if sweeps := diagnosis["expected"]["sweep_ids"]:
        lines += ["Others' runs of this setup:", *(f"  {sweep}" for sweep in sweeps[:_MOST_RUNS])]
    if diagnosis["causes"]:
        lines.append(f"\n{summary['causes']}")
    for position, cause in enumerate(diagnosis["causes"], 1):
        lines.append(f"  {position}. {wrapped(cause['text'], '     ').lstrip()}")
        lines += [wrapped(f"Check: {cause['check']}", "     "), wrapped(f"Change: {cause['change']}", "     ")]
    if diagnosis["command"]:
        lines += [f"\n{message('diagnosis.command')}", *(f"  {line}" for line in diagnosis["command"].splitlines())]
    return lines + faster_lines(diagnosis["changes"])


def _recording(log: Path | None, only: tuple[str, ...], diagnosis: Document) -> str:
    """A typed speed has no log to import, so it is measured anew."""
    words = ["index", "import", str(log)] if log else ["index", "measure"]
    for wish in only:
        words += ["--only", wish]
    if len(set(diagnosis["hardware"])) == 1 and diagnosis["hardware"][0] not in (None, "cpu") and not log:
        words += ["--hardware", diagnosis["hardware"][0]]
    return shlex.join(words)
