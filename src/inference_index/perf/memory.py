"""The memory estimate: what a setup holds on its devices and in RAM, and whether that fits."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple

from inference_index.catalogue.cache_groups import CacheGroup, cache_groups
from inference_index.catalogue.device import Device
from inference_index.domain.cache_types import element_bytes
from inference_index.domain.engines import engine_of
from inference_index.limits import MIB
from inference_index.perf.inputs import Setup, Workload

if TYPE_CHECKING:
    from inference_index.records.geometry import Layers

Verdict = Literal["fits", "tight", "no", "unknown"]
PartKind = Literal["weights", "kv_cache", "state", "draft", "buffers", "desktop", "reserve"]

MIB_PER_GB = 1e9 / MIB
STATE_BYTES = 4  # recurrent state is held in 32-bit floats
CELL_BLOCK = 256  # llama.cpp rounds a sliding-window cache up to this
LONGEST = 1 << 24  # tokens: the limit of a model that states none

# Each pair is the bottom and the top of a range. docs/prediction.md says where they were seen.
# llama.cpp's compute buffer, for each token of a micro-batch, and the attention mask that grows it with the context.
BUFFER_MIB_PER_TOKEN = (0.82, 1.25)
MASK_BYTES = (2, 8)
OTHER_BUFFERS_MIB = (420, 1672)
GPU_RUNTIME_MIB = 530
LIGHT_DESKTOP_MIB = (512, 1229)
SYSTEM_MIB = (1229, 4301)  # where the device shares its memory with the system
# An engine that takes a share of each card is never told to take more than this.
LARGEST_SHARE = 0.95
# What the system keeps for itself of the RAM that takes the offload: at the least, and with a desktop and a browser.
SYSTEM_RAM_GIB = 2
DESKTOP_RAM_GIB = 4
# Among this many, each further request takes the same memory.
MANY_REQUESTS = 1 << 20


class Part(NamedTuple):
    kind: PartKind
    name: str
    least_mib: float
    most_mib: float


class MemoryEstimate(NamedTuple):
    """Over all devices."""

    parts: list[Part]
    least_mib: float
    most_mib: float
    capacity_mib: float

    @property
    def verdict(self) -> Verdict:
        return verdict_for(self.least_mib, self.most_mib, self.capacity_mib)

    def least_of(self, *kinds: PartKind) -> float:
        return sum(part.least_mib for part in self.parts if part.kind in kinds)

    def most_of(self, *kinds: PartKind) -> float:
        return sum(part.most_mib for part in self.parts if part.kind in kinds)

    @property
    def model_mib(self) -> float:
        """The part that is certain: all but the buffers and what others hold."""
        return self.least_of("weights", "kv_cache", "state", "draft")


def verdict_for(least: float, most: float, capacity: float) -> Verdict:
    if most <= capacity:
        return "fits"
    return "tight" if least <= capacity else "no"


def estimate_memory(setup: Setup) -> MemoryEstimate:
    weights = weights_on_devices_mib(setup)
    parts = [Part("weights", "Weights", weights, weights)]
    for group in setup.model.cache_groups:
        held = group_mib(group, setup.workload, setup.tensor_parallel) * (1 - setup.layers_in_ram)
        parts.append(Part("state" if group.state_elements else "kv_cache", group.name, held, held))
    draft = _draft_gb(setup.workload) * MIB_PER_GB
    parts += [Part("draft", "Draft model", draft, draft), _buffers(setup), desktop(setup), _reserve(setup)]
    parts = [part for part in parts if part.most_mib]
    least, most = sum(part.least_mib for part in parts), sum(part.most_mib for part in parts)
    return MemoryEstimate(parts, least, most, capacity_mib(setup))


def _draft_gb(workload: Workload) -> float:
    drafter = workload.drafter
    return drafter.fixed_gb + drafter.token_gb * workload.context if drafter else workload.draft_gb


def capacity_mib(setup: Setup) -> float:
    sizes = [device.usable_mib for device in setup.machine.devices]
    if setup.engine.splits_evenly:
        return min(sizes) * len(sizes)
    return sum(sizes)


def weight_parts_mib(setup: Setup) -> tuple[float, float, float]:
    """The weights that every token reads, the experts and the embedding tables."""
    weights = setup.weights
    size = (weights.size_gb or 0) * MIB_PER_GB
    experts, lookup = size * weights.expert_share, size * weights.lookup_share
    return size - experts - lookup, experts, lookup


def weights_on_devices_mib(setup: Setup) -> float:
    shared, experts, lookup = weight_parts_mib(setup)
    held = shared * (1 - setup.layers_in_ram) + experts * (1 - setup.experts_in_ram)
    if setup.can_offload:  # llama.cpp always leaves the embedding tables in RAM
        return held
    return held + lookup


def group_mib(group: CacheGroup, workload: Workload, tensor_parallel: int = 1) -> float:
    """What an engine holds for a group of layers, over all streams and devices."""
    # Tensor parallelism cannot split a head or a latent, so each device then holds a copy.
    copies = max(1, tensor_parallel / group.heads)
    tokens = min(workload.held_tokens, _most_tokens(group, workload))
    return _mib(group, workload, tokens * copies)


def attended_mib(groups: Iterable[CacheGroup], workload: Workload) -> float:
    """What a step reads, which is also the least that any engine holds."""
    total = 0.0
    for group in groups:
        total += _mib(group, workload, min(workload.context, group.window or math.inf) * workload.streams)
    return total


def least_kv_cache_mib(layers: Iterable["Layers"], workload: Workload) -> float:
    """Of a geometry record's layers, without any recurrent state."""
    return attended_mib([group for group in cache_groups(layers) if group.elements], workload)


def _mib(group: CacheGroup, workload: Workload, tokens: float) -> float:
    cache = group.elements * tokens * cache_bytes(workload)
    return (cache + group.state_elements * STATE_BYTES * workload.streams) / MIB


def cache_bytes(workload: Workload) -> float:
    size = element_bytes(workload.cache_type)
    if size is None:
        raise ValueError(f"the size of a {workload.cache_type} cache is unknown")
    return size


def _most_tokens(group: CacheGroup, workload: Workload) -> float:
    """Where a sliding window stops the cache from growing, over all streams."""
    holds = engine_of(workload.engine).window_cache
    if group.window is None or holds == "whole":
        return math.inf
    if holds == "window":
        return group.window * workload.streams
    if not group.window_in_gguf:
        return math.inf
    return math.ceil((group.window * workload.streams + workload.ubatch) / CELL_BLOCK) * CELL_BLOCK


def _buffers(setup: Setup) -> Part:
    workload = setup.workload
    least: float
    most: float
    least, most = OTHER_BUFFERS_MIB
    if setup.engine.loads_gguf:
        least = workload.ubatch * (BUFFER_MIB_PER_TOKEN[0] + MASK_BYTES[0] * workload.context / MIB)
        most = workload.ubatch * (BUFFER_MIB_PER_TOKEN[1] + MASK_BYTES[1] * workload.context / MIB)
    runtime = 0 if setup.device.vendor == "apple" or setup.device.kind == "cpu" else GPU_RUNTIME_MIB
    count = setup.device_count
    return Part("buffers", "Buffers and runtime", (least + runtime) * count, (most + runtime) * count)


def desktop(setup: Setup) -> Part:
    """What other programs hold. On a machine with several cards, the first drives the display."""
    device, stated = setup.device, setup.machine.desktop_gib
    least: float
    most: float
    if stated is not None:
        least = most = stated * 1024
    elif device.kind == "discrete" and device.segment == "data-centre":
        least = most = 0
    elif has_own_memory(device):
        least, most = LIGHT_DESKTOP_MIB
    else:
        least, most = SYSTEM_MIB
    return Part("desktop", "Desktop" if has_own_memory(device) else "System and desktop", least, most)


def has_own_memory(device: Device) -> bool:
    """Whether the system lives outside it. macOS keeps to the share that the GPU does not get."""
    return device.kind == "discrete" or device.vendor == "apple"


def _reserve(setup: Setup) -> Part:
    """What the engine leaves free. Where it takes a share of each card, a desktop can live in the rest."""
    engine = setup.engine
    free: float = engine.reserve_mib * setup.device_count
    if engine.memory_share:
        free = max(0, (1 - LARGEST_SHARE) * capacity_mib(setup) - desktop(setup).least_mib)
    return Part("reserve", f"Left free by {engine.name}", free, free)


def ram_gib(setup: Setup) -> float:
    """What an offload keeps in system RAM."""
    if not setup.offloads:
        return 0
    shared, experts, lookup = weight_parts_mib(setup)
    cache = sum(group_mib(group, setup.workload) for group in setup.model.cache_groups)
    return (lookup + (shared + cache) * setup.layers_in_ram + experts * setup.experts_in_ram) / 1024


def ram_suffices(setup: Setup, system_gib: float = SYSTEM_RAM_GIB) -> bool:
    if setup.machine.ram_gib is None or not setup.offloads:
        return True
    return ram_gib(setup) + system_gib <= setup.machine.ram_gib


def largest_context(setup: Setup, *, surely: bool = False) -> int:
    """The longest at which the bottom of the range fits, or with `surely` its top. 0 where there is none.

    Memory grows in straight lines that bend where a sliding window fills, so only the bends need an estimate.
    """
    workload, limit = setup.workload, context_limit(setup) or LONGEST
    bends = [_most_tokens(group, workload) / workload.streams for group in setup.model.cache_groups]
    before, room_before = 0, _room_mib(setup, 0, surely)
    if room_before < 0:
        return 0
    for context in sorted({math.ceil(bend) for bend in bends if bend < limit} | {limit}):
        room = _room_mib(setup, context, surely)
        if room < 0:
            return before + math.floor((context - before) * room_before / (room_before - room))
        before, room_before = context, room
    return limit


def _room_mib(setup: Setup, context: int, surely: bool) -> float:
    memory = estimate_memory(replace(setup, workload=setup.workload._replace(context=context, input_tokens=None)))
    return memory.capacity_mib - (memory.most_mib if surely else memory.least_mib)


def requests_held(setup: Setup) -> int:
    """How many requests the KV cache holds at once, at the top of the range. One always gets its try."""
    few, many = (_with_streams(setup, streams) for streams in (MANY_REQUESTS, 2 * MANY_REQUESTS))
    each_mib = (many.most_mib - few.most_mib) / MANY_REQUESTS
    if not each_mib:  # its layers are unknown
        return MANY_REQUESTS
    return max(1, MANY_REQUESTS + math.floor((few.capacity_mib - few.most_mib) / each_mib))


def _with_streams(setup: Setup, streams: int) -> MemoryEstimate:
    return estimate_memory(replace(setup, workload=setup.workload._replace(streams=streams)))


def with_queue(setup: Setup) -> Setup:
    """A serving engine runs the requests that it has room for, and the other users wait."""
    workload = setup.workload
    if not workload.is_served or workload.users == 1:
        return setup
    streams = min(workload.users, requests_held(setup))
    return replace(setup, workload=workload._replace(streams=streams, waiting=workload.users - streams))


def context_limit(setup: Setup) -> int | None:
    """The model's own, or the longer one that its makers give for YaRN where a command can turn that on."""
    if setup.engine.has_yarn and setup.model.scaled_context and setup.model.gguf_architecture:
        return setup.model.scaled_context
    return setup.model.max_context
