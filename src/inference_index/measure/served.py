"""Which of a server's models is the recipe's."""

import re
from collections.abc import Sequence

from inference_index.errors import RegistryError

# Words that a file name or an Ollama tag often leaves out.
_OPTIONAL = re.compile(r"\b(instruct|it|chat|hf|gguf)\b")


def public_name(served: str) -> str:
    """A served name may be a path on the server; only its last part may be stored."""
    is_path = served.startswith(("/", "~", ".")) or "\\" in served or served.count("/") > 1
    return re.split(r"[/\\]", served.rstrip("/\\"))[-1] if is_path else served


def choose_model(served: Sequence[str], known_as: Sequence[str], stated: str | None = None) -> str:
    """The served model that `stated` names, or else the one that matches a name the recipe is `known_as`."""
    listing = ", ".join(map(repr, served)) or "no model"
    if stated:
        if stated not in served:
            raise RegistryError(f"the server has no model {stated!r}; it serves {listing}")
        return stated
    exact = [name for name in served if name in known_as]
    stems = {stem for name in known_as if (stem := _stem(name.rsplit("/", 1)[-1]))}
    matches = exact or [name for name in served if any(stem in _stem(name) for stem in stems)]
    if len(matches) == 1:
        return matches[0]
    problem = "more than one could be" if matches else "the recipe is for"
    raise RegistryError(
        f"the server serves {listing}, and {problem} {known_as[0]}; name the right one with --served-model"
    )


def _stem(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", _OPTIONAL.sub("", name.lower().replace("_", "-")))
