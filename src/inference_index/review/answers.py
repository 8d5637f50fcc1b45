"""What a change does to the answers that most visitors see: `index fit` for each featured device and model."""

from collections.abc import Callable
from statistics import median
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from inference_index.advice.ask import named_query
from inference_index.advice.choice import choose
from inference_index.advice.document import setup_document
from inference_index.advice.from_registry import results_from
from inference_index.advice.options import Options
from inference_index.config import CONFIG_FILE
from inference_index.errors import RegistryError
from inference_index.perf.calibration import SHIPPED_FILE, Calibration
from inference_index.readings.featured import featured_in
from inference_index.readings.registry import Readings
from inference_index.review.changes import Change
from inference_index.review.edits import only_lists_new_sweeps
from inference_index.units import number, plural

LARGE_MOVE = 0.15
# A new calibration moves every speed a little, and a maintainer wants to see more of that.
SHOWN_CALIBRATION_MOVE = 0.05

_CALIBRATION_PATH = "/".join(SHIPPED_FILE.parts[-3:])
_SPEEDS = {"Decode": ("decode_tok_s_per_stream", "basis"), "Prefill": ("prefill_tok_s", "prefill_basis")}


class Answer(NamedTuple):
    verdict: str
    command: str | None = None
    speed: dict[str, Any] | None = None


class ChangedAnswer(NamedTuple):
    pair: str
    what: str
    before: str
    after: str


def popular_pairs(readings: Readings) -> dict[tuple[str, str], str]:
    """Their titles, by the ids of the device and the model."""
    featured = featured_in(readings.catalogue, readings)
    return {
        (device.id or "", model.id or ""): f"{model.name} on {device.name}"
        for device in featured.devices
        for model in featured.models
    }


def asker(readings: Readings, calibration: Calibration | None = None) -> Callable[[str, str], Answer]:
    """A function that gives the answer of `index fit` for a device and a model in this registry."""
    results = results_from(readings, calibration)

    def ask(device: str, model: str) -> Answer:
        try:
            query = named_query(results, Options(hardware=(device,), model=model), lambda remark: None)
            document = setup_document(query, choose(query))  # without the suggestions, which take most of the time
        except RegistryError as error:
            return Answer(f"no answer: {error}")
        return Answer(document["verdict"], document["command"], document["speed"])

    return ask


class AnswerChanges:
    """The pairs are those featured before the change, so that it cannot choose its own judges."""

    def __init__(self, change: Change) -> None:
        self.changed: list[ChangedAnswer] = []
        self.notes: list[str] = []
        self._moves: list[float] = []
        path = next((each.path for each in change.touched if each.path.endswith(_CALIBRATION_PATH)), None)
        if path is None:
            self._compare(change, None, None)
            return
        try:
            self._compare(change, _calibration(change.old[path]), _calibration(change.content(path)))
        except (ValueError, LookupError, ArithmeticError):
            self.notes.append(f"{path} is no usable calibration on one side, so what it changes is not shown.")
            self.changed.clear()
            self._compare(change, None, None)
            return
        if self._moves:
            self.notes.append(
                f"The new calibration moves {plural(len(self._moves), 'speed')} of the popular pairs by"
                f" {median(self._moves):.1%} at the median, and by {max(self._moves):.1%} at most."
            )

    def _compare(self, change: Change, old: Calibration | None, new: Calibration | None) -> None:
        """A calibration of None is the one that this tool ships."""
        catalogue, pairs = change.before.readings.catalogue, popular_pairs(change.before.readings)
        reached = None if new else _reached_keys(change)
        if reached is not None:
            pairs = {
                (device, model): title
                for (device, model), title in pairs.items()
                if catalogue.devices[device].key in reached or catalogue.models[model].key in reached
            }
        if not pairs:
            return
        before, after = asker(change.before.readings, old), asker(change.after.readings, new)
        for pair, title in pairs.items():
            was, now = before(*pair), after(*pair)
            self._compare_pair(title, was, now, SHOWN_CALIBRATION_MOVE if new else LARGE_MOVE)
        self.changed.sort(key=lambda each: each.what in _SPEEDS)

    def _compare_pair(self, title: str, was: Answer, now: Answer, shown_move: float) -> None:
        if was.verdict != now.verdict:
            self.changed.append(ChangedAnswer(title, "Verdict", was.verdict, now.verdict))
        if was.command != now.command:
            self.changed.append(ChangedAnswer(title, "Command", was.command or "none", now.command or "none"))
        for name in _SPEEDS:
            old, new = _tok_s(was, name), _tok_s(now, name)
            if old and new:
                move = abs(new / old - 1)
                self._moves.append(move)
                is_shown = move > shown_move
            else:
                is_shown = old != new
            if is_shown:
                self.changed.append(ChangedAnswer(title, name, _speed_text(was, name), _speed_text(now, name)))


def _calibration(content: bytes | None) -> Calibration:
    """A pull request's file is checked, as the one in the package need not be."""
    stored = TypeAdapter(dict[str, Any]).validate_json(content or b"")
    return TypeAdapter(Calibration).validate_python(stored | {"sweeps": str(stored["sweeps"]).split()})


def _tok_s(answer: Answer, name: str) -> float | None:
    key, _ = _SPEEDS[name]
    rate = answer.speed[key] if answer.speed else None
    return rate["value"] if rate else None


def _speed_text(answer: Answer, name: str) -> str:
    tok_s, (_, basis) = _tok_s(answer, name), _SPEEDS[name]
    return f"{number(tok_s)} tok/s, {answer.speed[basis]}" if answer.speed and tok_s else "none"


def _reached_keys(change: Change) -> set[str | None] | None:
    """The keys of the devices and models whose answers the change can reach, or None for all of them.

    Added records reach others only through the calibration, which moves a speed by less than LARGE_MOVE however many
    they are.
    """
    before, after = change.before.readings, change.after.readings
    if change.removed or CONFIG_FILE in change.added:
        return None
    for path in change.changed:
        if not only_lists_new_sweeps(change, before.registry.by_path.get(path), after.registry.by_path.get(path)):
            return None

    recipe_ids = [*change.ids("recipe"), *(after.sweeps[key].sweep.recipe_id for key in change.ids("speed-sweep"))]
    instances = [after.deployments[key].instance for key in recipe_ids if key in after.deployments]
    instances += [after.registry.instances[key] for key in change.ids("model-instance")]
    model_ids = [*change.ids("model"), *change.ids("model-geometry"), *(each.model_id for each in instances if each)]
    keys = set()
    for catalogue in (before.catalogue, after.catalogue):  # a new record may take an entry's id for something else
        keys |= {catalogue.models[key].key for key in model_ids if key in catalogue.models}
        keys |= {catalogue.devices[key].key for key in change.ids("hardware") if key in catalogue.devices}
    return keys
