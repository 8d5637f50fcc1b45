"""A model, as every answer and reading knows it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from inference_index.catalogue.cache_groups import CacheGroup, cache_groups
from inference_index.catalogue.gguf_files import FileList
from inference_index.catalogue.model_shape import ModelShape
from inference_index.catalogue.quality import Score

if TYPE_CHECKING:
    from inference_index.records.geometry import Layers

# Of an MoE model whose experts are unknown, this share of the active parameters is taken to be read for every token.
GUESSED_SHARED = 0.45
# Most vision projectors that are listed take a little less.
USUAL_PROJECTOR_GB = 1.0


@dataclass(frozen=True, eq=False)
class Model:
    """One model. Parameters are in billions, and leave out a vision tower and a draft head."""

    id: str  # the registry's record where there is one, else the catalogue's entry
    name: str
    params: float | None
    layers: int
    cache: tuple[Layers, ...]  # empty where it cannot be computed
    heads: int  # those of the query
    cache_readers: float = 1  # the layers that read each layer's cache, on average
    lookup_params: float = 0  # embedding tables, of which a token reads one row
    head_params: float = 0  # the output head, which prefill runs for the last token only
    expert_params: float = 0  # all routed experts
    expert_share: float = 0  # the share of them that one token wakes
    expert_layers: int = 0
    first_expert_layer: int = 0
    max_context: int | None = None
    scaled_context: int | None = None  # a longer limit that its makers give for RoPE scaling
    cache_unknown: str | None = None  # why `cache` is empty
    cache_bound: str | None = None  # why it is only an upper bound
    guessed: bool = False  # its layers or experts were guessed from its size
    native_precision: str | None = None  # where its published weights are already quantised
    is_diffusion: bool = False
    key: str | None = None  # its name in the calibration, which fine-tunes share with their base
    ollama: str | None = None  # its tag
    has_projector: bool = False  # its GGUF repository also holds a vision or audio projector
    shape: ModelShape = field(default_factory=ModelShape)
    published_params: float | None = None  # with any vision tower and draft head
    recorded_active: float | None = None  # the parameters that a token uses, where only its record says
    in_catalogue: bool = False  # else only a record or a file knows it
    repository: str | None = None  # on the Hub. Repositories are only ever the catalogue's
    gguf_repository: str | None = None
    file_lists: tuple[FileList, ...] = ()  # of its GGUF repositories, from the one to prefer
    quantised_repositories: dict[str, str] = field(default_factory=dict)  # by precision
    # A command needs these two to turn YaRN on, so each model with a `scaled_context` has them.
    gguf_architecture: str | None = None
    rope_theta: int | None = None
    family: str | None = None
    base: str | None = None  # for a fine-tune, the id of the model that it was made from
    aliases: tuple[str, ...] = ()  # other names and Ollama tags
    sources: tuple[str, ...] = ()  # addresses
    pretrained: bool = False  # not tuned to chat
    niche: bool = False  # listed because results name it, though few people run it
    score: Score | None = None  # its own, never its base's
    released: str | None = None
    tools: bool | None = None  # whether it calls tools
    reasoning: bool | None = None
    images: bool | None = None

    @classmethod
    def from_shape(
        cls, model_id: str, name: str, shape: ModelShape, active: float | None = None, **facts: Any
    ) -> Model:
        """`active` is the parameters that a token uses, for an MoE model whose experts the shape lacks."""
        facts.setdefault("key", facts.get("base") or model_id)
        return cls(model_id, name, **_sizes(shape, active), **facts)

    def with_shape(self, shape: ModelShape, active: float | None = None) -> Model:
        return replace(self, **_sizes(shape, active))

    @cached_property
    def cache_groups(self) -> tuple[CacheGroup, ...]:
        return cache_groups(self.cache)

    @property
    def is_recommendable(self) -> bool:
        return not (self.pretrained or self.niche)

    @property
    def projector_gb(self) -> float:
        """What it takes besides to read images."""
        return max((each.projector_gb or 0 for each in self.file_lists), default=0) or USUAL_PROJECTOR_GB

    @property
    def architecture(self) -> str:
        return "moe" if self.expert_layers else "dense"

    @property
    def names(self) -> list[str]:
        return [name for name in (self.name, self.repository, self.ollama, *self.aliases) if name]

    @property
    def shared_params(self) -> float:
        """What every token reads."""
        return (self.params or 0) - self.expert_params - self.lookup_params

    @property
    def active_params(self) -> float:
        return self.shared_params + self.expert_params * self.expert_share


def _sizes(shape: ModelShape, active: float | None) -> dict[str, Any]:
    """The fields of a model that follow from its shape."""
    params, experts = shape.params, shape.experts
    layers = shape.layer_count or sum(group["count"] for group in shape.cache) or _guessed_layers(params)
    lookup_params = shape.lookup_params if params else 0
    sizes = {
        "shape": shape,
        "params": params,
        "layers": layers,
        "cache": tuple(shape.cache),
        "heads": shape.heads or layers,  # most models have about as many heads as layers
        "cache_readers": _cache_readers(shape, layers),
        "lookup_params": lookup_params,
        "head_params": shape.head_params,
        "expert_params": 0,
        "expert_share": 0,
        "expert_layers": 0,
        "first_expert_layer": 0,
        "max_context": shape.max_context_tokens,
        "scaled_context": shape.stretched_context_tokens,
        "cache_unknown": None if shape.cache else shape.cache_unknown or "its geometry lists no layer",
        "cache_bound": shape.cache_bound,
        "guessed": shape.layer_count is None,
        "is_diffusion": shape.diffusion,
    }
    if params and experts:
        sizes.update(
            expert_params=experts.params,
            expert_share=experts.active / experts.count,
            expert_layers=experts.layers,
            first_expert_layer=experts.first_layer,
        )
    elif params and active and active < params / 2:
        shared = active * GUESSED_SHARED
        expert_params = params - shared - lookup_params
        share = (active - shared) / expert_params
        sizes.update(expert_params=expert_params, expert_share=share, expert_layers=layers, guessed=True)
    return sizes


def _cache_readers(shape: ModelShape, layers: int) -> float:
    """In Gemma's small models, the last layers have no cache of their own and attend to an earlier layer's."""
    kinds = {group["kind"] for group in shape.cache}
    if kinds != {"attention"} or not any(group.get("window") for group in shape.cache):
        return 1
    return max(1, layers / sum(group["count"] for group in shape.cache))


def _guessed_layers(params: float | None) -> int:
    """A 7B model has 32, and depth grows with the cube root of the size."""
    return max(1, round(32 * ((params or 7) / 7) ** (1 / 3)))
