"""The peak memory of a fine-tuning run. docs/prediction.md has the method and its tested error."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from inference_index.catalogue.model import Model
from inference_index.catalogue.weights import weights_of
from inference_index.perf.inputs import Machine, Setup, Workload
from inference_index.perf.memory import GPU_RUNTIME_MIB, LONGEST, Verdict, desktop, verdict_for
from inference_index.units import GIB

METHODS = {"qlora": "QLoRA", "lora": "LoRA", "full": "Full fine-tuning"}  # the lightest first
USUAL_SEQUENCE, USUAL_RANK = 2048, 16
SEQUENCE_STEP = 128

NF4_BYTES = 4.127 / 8  # with doubly quantised scales
# What PyTorch's allocator reserves beyond the tensors that come and go in a step.
SLACK = 0.285
RANGE = (0.85, 1.25)
_FUSED_CHUNK = 256  # a fused loss holds the logits of about this many tokens at a time
_HIDDEN_COPIES = 10  # of the hidden state that one layer keeps for its backward pass, beside three of the MLP's width
# For each logit: at 16 bits, at 32, its log-softmax and its gradient. `python benchmarks/finetune_error.py` fits it.
LOGIT_BYTES = 11.9


class Library(NamedTuple):
    name: str
    fused_loss: bool
    quantises_experts: bool
    upcasts: bool  # under QLoRA, what is not quantised becomes 32-bit, and so do the activations


LIBRARIES = {
    "transformers": Library("transformers with PEFT", fused_loss=False, quantises_experts=False, upcasts=True),
    "axolotl": Library("Axolotl", fused_loss=True, quantises_experts=True, upcasts=False),
    "torchtune": Library("torchtune", fused_loss=True, quantises_experts=False, upcasts=False),
}


@dataclass(frozen=True)
class Training:
    model: Model
    method: str
    sequence: int = USUAL_SEQUENCE
    batch: int = 1
    rank: int = USUAL_RANK
    checkpointing: bool = True
    library: Library = LIBRARIES["transformers"]
    optimizer_8bit: bool = False
    attention_only: bool = False  # else every linear layer but the routed experts has an adapter

    @property
    def keeps_experts_whole(self) -> bool:
        return self.method == "qlora" and bool(self.model.expert_params) and not self.library.quantises_experts

    @property
    def upcasts(self) -> bool:
        return self.method == "qlora" and self.library.upcasts

    def with_fused_loss(self, fused: bool = True) -> "Training":
        return replace(self, library=self.library._replace(fused_loss=fused))


class Peak(NamedTuple):
    """What PyTorch reserves, in GiB."""

    weights: float
    trainable: float  # adapters, gradients and the optimiser's state
    activations: float
    logits: float
    slack: float

    @property
    def value(self) -> float:
        return sum(self)

    @property
    def low(self) -> float:
        return max(self.value * RANGE[0], self.weights)

    @property
    def high(self) -> float:
        return self.value * RANGE[1]


def can_estimate(model: Model) -> bool:
    return bool(model.params and model.shape.hidden_size and model.shape.vocabulary)


def estimate_peak(training: Training, logit_bytes: float = LOGIT_BYTES) -> Peak:
    tokens = training.sequence * training.batch
    held_logits = min(tokens, _FUSED_CHUNK) if training.library.fused_loss else tokens
    logits = held_logits * (training.model.shape.vocabulary or 0) * logit_bytes
    activations = tokens * _activation_bytes(training)
    parts = (_weight_bytes(training), _trainable_bytes(training), activations, logits, SLACK * (activations + logits))
    return Peak(*(part / GIB for part in parts))


def _all_params(model: Model) -> float:
    """With any vision tower, which is loaded too."""
    return max(model.params or 0, model.published_params or 0) * 1e9


def _weight_bytes(training: Training) -> float:
    model = training.model
    if training.method != "qlora":
        return 2 * _all_params(model)
    tables = (model.head_params + model.lookup_params) * 1e9
    experts = model.expert_params * 1e9 if training.keeps_experts_whole else 0
    quantised = max(0, _all_params(model) - tables - experts)
    # A 32-bit head is cast to 16 bits for each step, and that copy is kept until the backward pass.
    table_bytes = 4 * tables + 2 * model.head_params * 1e9 if training.upcasts else 2 * tables
    return NF4_BYTES * quantised + 2 * experts + table_bytes


def _trainable_bytes(training: Training) -> float:
    model = training.model
    if training.method == "full":  # gradients and AdamW's two moments, at the weights' own 16 bits
        return _all_params(model) * (2 + (2 if training.optimizer_8bit else 4))
    hidden, queries = model.shape.hidden_size or 0, _query_width(model)
    widths = 4 * hidden + 2.5 * queries
    if not training.attention_only:
        widths += 3 * (hidden + _mlp_width(model, model.shared_params))
    return training.rank * widths * model.layers * (8 + (2 if training.optimizer_8bit else 8))  # all at 32 bits


def _activation_bytes(training: Training) -> float:
    """For one token. Checkpointing keeps each layer's input, and computes one layer at a time again."""
    model, hidden = training.model, training.model.shape.hidden_size or 0
    layer = _HIDDEN_COPIES * hidden + 3 * _mlp_width(model, model.active_params)
    elements = model.layers * hidden + layer if training.checkpointing else model.layers * layer
    return elements * (4 if training.upcasts else 2)


def _query_width(model: Model) -> int:
    shape = model.shape
    return shape.heads * shape.head_dim if shape.heads and shape.head_dim else shape.hidden_size or 0


def _mlp_width(model: Model, params: float) -> float:
    """From what is left of a layer's parameters after attention, whose keys are taken as a quarter of its queries."""
    hidden = model.shape.hidden_size or 1
    layer = (params - model.head_params) * 1e9 / model.layers
    return max(0, layer - 2.5 * hidden * _query_width(model)) / (3 * hidden)


class Room(NamedTuple):
    """A machine's memory, in GiB."""

    capacity: float
    largest: float  # of one device
    least_outside: float  # of PyTorch's reserve: the GPU's runtime and a desktop
    most_outside: float

    def verdict(self, peak: Peak) -> Verdict:
        """Several cards take the layers in turn, so the logits must fit on one."""
        if peak.logits * (1 + SLACK) > self.largest:
            return "no"
        return verdict_for(peak.value + self.least_outside, peak.high + self.most_outside, self.capacity)


def room_on(machine: Machine, model: Model) -> Room:
    others = desktop(Setup(machine, model, weights_of(model, "BF16", None), Workload()))
    runtime = sum(GPU_RUNTIME_MIB for device in machine.devices if device.vendor != "apple" and device.kind != "cpu")
    sizes = [device.usable_mib for device in machine.devices]
    return Room(
        *(mib / 1024 for mib in (sum(sizes), max(sizes), runtime + others.least_mib, runtime + others.most_mib))
    )


def longest_sequence(training: Training, room: Room, *, surely: bool = False) -> int:
    """The longest that is tight at worst, or with `surely` that fits. 0 where there is none."""
    limit, allowed = training.model.max_context or LONGEST, ("fits",) if surely else ("fits", "tight")

    def holds(steps: int) -> bool:
        return room.verdict(estimate_peak(replace(training, sequence=steps * SEQUENCE_STEP))) in allowed

    return min(limit, SEQUENCE_STEP * largest(holds, -(-limit // SEQUENCE_STEP)))


def largest(holds: Callable[[int], bool], most: int) -> int:
    """The largest count up to `most` that holds, where every smaller one does too; 0 if none does."""
    return bisect_left(range(1, most + 1), True, key=lambda count: not holds(count))
