"""Recording a verdict on a merged sweep. Its figures stay as they are."""

from inference_index.analysis.sources import web_url
from inference_index.errors import RegistryError
from inference_index.records.jsontext import canonical
from inference_index.records.registry import Registry


def mark_sweep(
    registry: Registry, sweep_id: str, state: str | None, reason: str | None, url: str | None
) -> dict[str, bytes]:
    """No state takes an earlier verdict back."""
    if url and not web_url(url):
        raise RegistryError(f"`{url}` is not an http(s) address.")
    data = registry.stored("speed-sweep", sweep_id)
    if state:
        data["source"] = (data["source"] or {}) | {"standing": {"state": state, "reason": reason, "url": url}}
    elif data["source"] and data["source"].pop("standing", None):
        data["source"] = data["source"] or None
    return {registry.path("speed-sweep", sweep_id): canonical(data)}
