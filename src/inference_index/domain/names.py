"""Names as ids, names for grouping, and names as people type them."""

import re
from collections.abc import Mapping, Sequence

from inference_index.errors import RegistryError
from inference_index.findings import did_you_mean

# A version such as 3.8 is one word, and so is a size such as 27B or A3B.
_WORD = re.compile(r"(?:(?<![a-z])[ae])?\d+(?:\.\d+)?[bm](?![a-z])|\d+(?:\.\d+)*|[^\W\d_]+")
_BRANDS = {"nvidia", "geforce", "amd", "intel", "apple"}

# The words that a search also finds, each with what people type for it.
_TYPED_FOR = {
    "apple": "mac macs macos",
    "mac mini": "mini",
    "mac studio": "studio",
    "macbook air": "air mba",
    "macbook pro": "mbp",
    "laptop": "mobile notebook",
    "raspberry pi": "rpi",
    "2x": "dual two x2",
    "3x": "triple three x3",
    "4x": "quad four x4",
    "8x": "eight x8",
    "fine-tuning": "fine-tune finetune finetuning tune tuning train training sft",
    "out of memory": "oom",
    "failed": "crash crashed",
    "speculative": "speculation",
    "offload": "offloading",
    "tensorrt-llm": "trt-llm trtllm",
}
SYNONYMS = {word: meant for meant, typed in _TYPED_FOR.items() for word in typed.split()}
# The words of a question that name nothing, as in "how fast is qwen on my 4090".
FILLER_WORDS = (
    *("a", "an", "the", "on", "in", "for", "with", "of", "and", "or", "to", "by", "my", "i", "is", "are", "do", "does"),
    *("can", "will", "how", "what", "which", "much", "many", "best", "fast", "fastest", "run", "runs", "need", "vs"),
    *("it", "fit", "gpu", "llm", "model", "models", "vram", "fine", "that", "this", "good"),
    *("speed", "benchmark", "benchmarks", "performance", "tok/s", "t/s", "tps"),
)


def slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")


def squash(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def name_words(name: str) -> list[str]:
    return [word for word in _WORD.findall(name.lower()) if word not in _BRANDS]


def in_order(wanted: Sequence[str], words: Sequence[str]) -> bool:
    """Whether `words` holds every wanted word, in that order."""
    rest = iter(words)
    return bool(wanted) and all(word in rest for word in wanted)


def matches(typed: str, names: Mapping[str, Sequence[str]]) -> list[str]:
    """The ids that a typed name can mean: an id, else a whole name, else the names that hold its words in order."""
    if typed in names:
        return [typed]
    wanted = name_words(typed)
    spellings = {key: _spellings(key, known) for key, known in names.items()}
    if whole := whole_matches(typed, spellings):
        return whole
    return [key for key, known in spellings.items() if any(in_order(wanted, name_words(name)) for name in known)]


def whole_matches(typed: str, names: Mapping[str, Sequence[str]]) -> list[str]:
    """The ids that have this whole name."""
    wanted = name_words(typed)
    return [key for key, known in names.items() if wanted and wanted in map(name_words, known)]


def _spellings(record_id: str, names: Sequence[str]) -> list[str]:
    # An id has no dots, so that of Qwen3.8 would pass for a Qwen3.
    if any(re.search(r"\d\.\d", name) for name in names):
        return list(names)
    return [record_id, *names]


def pick(typed: str, names: Mapping[str, Sequence[str]], noun: str) -> str:
    """The one id that a typed name means."""
    found = matches(typed, names)
    if not found:
        raise RegistryError(f"No {noun} matches {typed!r}. {did_you_mean(slug(typed), names)}".strip())
    if len(found) > 1:
        raise RegistryError(f"{typed!r} could mean more than one {noun}. Name one:\n  " + "\n  ".join(found[:20]))
    return found[0]


def taken(typed: str, record_id: str, noun: str) -> str:
    """Says which record a typed name was taken for."""
    return f"Taking the {noun} `{record_id}` for {typed!r}."
