"""Blocks that several v1 collections share."""

import re
from typing import Annotated, Any, Literal, NotRequired

from pydantic import AfterValidator, with_config
from typing_extensions import TypedDict

from inference_index.records.fields import CLOSED, OPEN, NeverNull, Pattern, Text, about, with_rules

Captured = Annotated[str, about("When this was recorded, as a UTC timestamp ending in Z.")]
Url = Annotated[str, about("A public address.")]
Knowledge = Annotated[
    Literal["known", "unknown", "unavailable", "not_applicable"], about("Whether the value is known.")
]


@with_config(OPEN)  # closed in strict v1, but published records add keys
class Source(TypedDict):
    kind: Annotated[Text, about("What sort of source this is.")]
    url: Url
    repository: NotRequired[Annotated[str | None, about("The git repository that holds the evidence.")]]
    commit: NotRequired[Annotated[str | None, about("The commit that holds the evidence.")]]
    paths: NotRequired[Annotated[list[str] | None, about("Paths of the evidence in that commit.")]]
    captured_at: NotRequired[Captured]
    publisher: NotRequired[Annotated[str, about("Who published the source.")]]
    retrieved_from: NotRequired[Annotated[str, about("The address that was read, if not the source's own.")]]


Sources = Annotated[list[Source], about("Where the values come from.", min_length=1)]


@with_config(CLOSED)
class ProvenanceBlock(TypedDict):
    sources: Sources
    captured_at: Captured


Provenance = Annotated[ProvenanceBlock, about("Where this comes from.")]


@with_config(CLOSED)
class CodedReason(TypedDict):
    code: Annotated[Text, about("A short name for the reason.")]
    detail: Annotated[Text, about("The reason in words.")]


Reason = Annotated[Text | CodedReason, about("Why the state is what it is.")]
Note = Annotated[Text, about("A remark for readers.")]
Scope = Annotated[Text, about("What the value applies to.")]
AsOf = Annotated[Text, about("The date on which the value held.")]
OlderValue = Annotated[Any, about("Older trees only: a copy of the field's value.")]

NOT_KNOWN = ["unknown", "unavailable", "not_applicable"]


def needs_reason(states: list[str]) -> AfterValidator:
    def check(block: dict[str, Any]) -> dict[str, Any]:
        if "reason" not in block and block["state"] in states:
            raise ValueError(f"a `reason` is needed when the state is {block['state']}")
        return block

    return AfterValidator(check)


@with_config(with_rules(CLOSED, ("state", NOT_KNOWN, {"required": ["reason"]})))
class Fact(TypedDict):
    state: Knowledge
    provenance: Provenance
    reason: NotRequired[Reason]
    note: NotRequired[Note]
    scope: NotRequired[Scope]
    unit: NotRequired[Annotated[Text, about("The unit of the value.")]]
    as_of: NotRequired[AsOf]
    value: NotRequired[OlderValue]


Facts = Annotated[
    dict[str, Annotated[Fact, needs_reason(NOT_KNOWN)]],
    about("What is known of single fields, by their dotted path.", default_factory=dict),
]

_HUB_NAME = r"^[^/\s]+/[^/\s]+$"
_HUB_PAGE = r"^https://huggingface\.co/[^/]+/[^/]+/?$"
_HUB_SEARCH = r"^https://huggingface\.co/models\?search="
_HUB_LINK = {"repository": {"type": "string", "pattern": _HUB_NAME}, "url": {"pattern": _HUB_PAGE}}


@with_config(
    with_rules(
        CLOSED,
        ("link_type", ["repository"], {"properties": _HUB_LINK}),
        ("link_type", ["search"], {"properties": {"url": {"pattern": _HUB_SEARCH}}}),
    )
)
class HubIdentity(TypedDict):
    repository: Annotated[str | None, about("The Hub repository, as owner/name.")]
    url: Url
    status: Annotated[Literal["known", "unknown", "unavailable"], about("Whether the Hub confirmed the repository.")]
    link_type: Annotated[Literal["repository", "search"], about("What the address leads to.")]
    reason: Reason
    provenance: Provenance


def _check_hub_link(hub: HubIdentity) -> HubIdentity:
    if hub["link_type"] == "search":
        if not re.search(_HUB_SEARCH, hub["url"]):
            raise ValueError("a search link's `url` starts with https://huggingface.co/models?search=")
    elif not (re.search(_HUB_NAME, hub["repository"] or "") and re.search(_HUB_PAGE, hub["url"])):
        raise ValueError("a repository link needs `repository` as owner/name and its huggingface.co address as `url`")
    return hub


HuggingFace = Annotated[HubIdentity, AfterValidator(_check_hub_link)]

_CONTAINER_KEYS = ("runtime", "image", "digest", "compose_file")
_PINNED_KEYS = _CONTAINER_KEYS[:3]


@with_config(
    with_rules(
        CLOSED,
        ("state", ["digest-pinned"], {"properties": {key: {"type": "string"} for key in _PINNED_KEYS}}),
        ("state", ["none"], {"properties": {key: {"type": "null"} for key in _CONTAINER_KEYS}}),
    )
)
class ContainerBlock(TypedDict):
    state: Annotated[Literal["digest-pinned", "mutable", "indirect", "none"], about("How firmly the image is pinned.")]
    runtime: Annotated[Literal["docker", "docker-compose"] | None, about("What starts the container.")]
    image: Annotated[str | None, about("The image reference.")]
    digest: Annotated[
        Annotated[str, Pattern(r"^sha256:[0-9a-f]{64}$", "sha256: and 64 hex digits")] | None,
        about("The image's digest."),
    ]
    compose_file: Annotated[str | None, about("The compose file that names the image.")]
    source: Sources
    captured_at: Captured
    reason: Annotated[Text, about("Why the state is what it is.")]


def _check_container(container: ContainerBlock) -> ContainerBlock:
    if container["state"] == "digest-pinned" and any(container.get(key) is None for key in _PINNED_KEYS):
        raise ValueError("a digest-pinned container needs `runtime`, `image` and `digest`")
    if container["state"] == "none" and any(container.get(key) is not None for key in _CONTAINER_KEYS):
        raise ValueError("with state none, `runtime`, `image`, `digest` and `compose_file` are null")
    return container


Container = Annotated[ContainerBlock, AfterValidator(_check_container), about("The container that the launch runs.")]

# Older trees lack these blocks.
OptionalProvenance = Annotated[ProvenanceBlock | None, NeverNull(), about("Where this comes from.")]
OptionalHuggingFace = Annotated[HuggingFace | None, NeverNull(), about("Its place on the Hugging Face Hub.")]
