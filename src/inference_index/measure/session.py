"""One run of `index measure`, from the checks on the server to the last point."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from inference_index.campaigns.point import PlannedPoint
from inference_index.contribute.credit import Credit
from inference_index.contribute.draft import Draft, Saved, drafting
from inference_index.contribute.hardware import same_device
from inference_index.contribute.launched import read_command
from inference_index.contribute.options import DeploymentOptions
from inference_index.errors import RegistryError
from inference_index.measure.client import Client
from inference_index.measure.gpu import Gpus
from inference_index.measure.job import Job
from inference_index.measure.recording import Recording
from inference_index.measure.rig import detect_rig
from inference_index.measure.runner import Runner, warm_up
from inference_index.measure.served import matching, public_name
from inference_index.measure.server import Server, describe
from inference_index.measure.subject import find_subject, recipe_names
from inference_index.measure.timings import Sample, Timings
from inference_index.records.loose import Data


@dataclass
class Pace:
    """The latest speeds seen, from which the time left follows."""

    prefill_tok_s: float | None = None
    decode_tok_s: float | None = None

    def learn(self, cold: Sample) -> None:
        if cold.replies and (seconds := max(reply.ttft_s for reply in cold.replies)) > 0:
            self.prefill_tok_s = sum(reply.prompt_tokens for reply in cold.replies) / seconds
            self.decode_tok_s = cold.replies[0].decode_tok_s or self.decode_tok_s

    def seconds(self, samples: Sequence[PlannedPoint]) -> float | None:
        """Each sample prefills once and decodes twice, cold and then warm."""
        if not self.prefill_tok_s:
            return None
        prefill = sum(point.input * point.concurrency for point in samples) / self.prefill_tok_s
        if not self.decode_tok_s:
            return prefill
        return prefill + 2 * sum(point.output for point in samples) / self.decode_tok_s


@dataclass(frozen=True)
class Session:
    runner: Runner
    recording: Recording
    left: list[PlannedPoint]
    warnings: list[str]
    summary: str  # the device, the model and the engine
    is_detected: bool  # the user did not name both the device and the model

    def run(self, on_progress: Callable[[PlannedPoint, float | None], None]) -> Iterator[tuple[Timings, Saved]]:
        """Each point, once it is in the registry. `on_progress` gets the point in hand and the seconds left."""
        pace, count = Pace(), self.recording.job.samples
        queue: list[PlannedPoint] = []

        def on_sample(cold: Sample) -> None:
            pace.learn(cold)
            on_progress(queue.pop(0), pace.seconds(queue))

        for index, point in enumerate(self.left):
            queue[:] = [later for later in self.left[index:] for _ in range(count)]
            on_progress(point, pace.seconds(queue))
            timings = self.runner.measure(point, count, on_sample)
            yield timings, self.recording.add(timings)


def start(
    root: Path,
    client: Client,
    job: Job,
    options: DeploymentOptions,
    credit: Credit,
    served_model: str | None = None,
    *,
    remote: bool = False,
) -> Session:
    """Check that the server is the recipe's and can complete a prompt. Nothing is written yet."""
    is_here = client.is_local and not remote
    server = describe(client).asked_for(served_model)
    with drafting(root) as draft:  # what is missing or wrong shows before the server is put to work
        subject = find_subject(draft, server, options, credit, served_model, is_here=is_here)
    sizer, answered_by = warm_up(client, subject.model)

    server = describe(client).asked_for(served_model)  # a model that loads on demand only now shows where it lies
    model = _answering(server, subject.model, answered_by)
    with drafting(root) as draft:
        answer = find_subject(draft, server, options, credit, model, is_here=is_here)
        is_named = options.recipe or options.model or options.command
        is_recipes = matching({model: server.models[model]}, recipe_names(draft, answer.recipe, server))
        if model != subject.model and is_named and not is_recipes:
            raise RegistryError(
                f"the server was asked for {subject.model!r} but answered with {model!r}. "
                "Load the model that you named, or name the one that is loaded."
            )
        if model != subject.model:
            draft.warnings.append(f"The server answered with {model!r}, not {subject.model!r}, so that is measured.")
        gpus = Gpus()
        if is_here:
            gpus = _gpus(draft, answer.recipe)
            credit = replace(credit, rig=detect_rig(gpus) | credit.rig)
        recording = Recording(
            root, job, answer.options, credit, answer.setup, answer.engine, public_name(model), answer.mismatch
        )
        left = recording.resume(draft)
    is_detected = not options.recipe and not (options.hardware and is_named)
    if options.command and (left_out := read_command(options.command).left_out.note):
        draft.warnings.append(left_out)
    warnings = list(dict.fromkeys(draft.warnings))
    return Session(Runner(client, model, sizer, gpus), recording, left, warnings, answer.summary, is_detected)


def _answering(server: Server, asked: str, answered_by: str | None) -> str:
    """TabbyAPI lists every model folder and answers with the loaded one. Other servers may answer by an alias."""
    for name, weights in server.models.items():
        if answered_by and public_name(answered_by) == public_name(name):
            return asked if asked in server.models and weights == server.models[asked] else name
    return asked


def _gpus(draft: Draft, recipe: Data) -> Gpus:
    device = draft.get("hardware", recipe["hardware_id"])
    if device["accelerator_backend"] != "nvidia":
        return Gpus()
    gpus = Gpus.find(recipe["hardware_count"])
    if len(gpus.handles) < recipe["hardware_count"]:
        reason = "NVML does not find the recipe's devices. It needs NVIDIA's driver and the `nvml` extra"
    elif others := [name for name in gpus.names() if not same_device(name, device)]:
        reason = f"The device in use here is {others[0]}, but the recipe has {device['name']}"
    else:
        return gpus
    draft.warnings.append(f"{reason}. Memory and power will be null.")
    return Gpus()
