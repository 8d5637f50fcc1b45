"""What a server says of itself: its engine, and the weights behind each name that it answers to."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from inference_index.domain.precisions import gguf_precision
from inference_index.errors import RegistryError
from inference_index.importers.text.values import billions, count, dig, figure, model_name, objects, plain
from inference_index.importers.tools.sglang_serving import sglang_devices
from inference_index.measure.client import Client
from inference_index.records.loose import mapping, text

# Where llama-server and Ollama listen unless told otherwise.
USUAL_ENDPOINTS = ("localhost:8080", "localhost:11434")

# The owner that each engine gives its models in the list.
_OWNERS = {
    "llamacpp": "llama.cpp",
    "vllm": "vllm",
    "sglang": "sglang",
    "tabbyapi": "tabbyapi",
    "koboldcpp": "koboldcpp",
}


@dataclass(frozen=True)
class ServedWeights:
    name: str | None  # a repository, a file's base name or a tag; never a path
    precision: str | None = None
    params_b: float | None = None
    size_bytes: int | None = None
    gpu_share: float | None = None  # of the loaded model, the part that is on a GPU
    file: str | None = None  # its path on the server's machine, which is never stored


@dataclass(frozen=True)
class Server:
    models: dict[str, ServedWeights]
    engine: str | None = None
    version: str | None = None
    device_count: int | None = None
    loaded: list[str] = field(default_factory=list)  # where it lists more models than it holds

    @property
    def only_model(self) -> str | None:
        """The one model that it serves, or else the one that it has loaded."""
        names = list(self.models) if len(self.models) == 1 else self.loaded
        return names[0] if len(names) == 1 else None

    def asked_for(self, name: str | None) -> "Server":
        """With a name that the user gave for its model. Only an engine that we know is sure to list all that it serves.

        mlx_lm.server, for one, leaves out a Hub model that has no index of its weights' files.
        """
        if not name or name in self.models or self.engine:
            return self
        return replace(self, models=self.models | {name: _listed(name, {})})


def find_endpoint(api_key: str | None) -> str | None:
    """The first of the usual addresses on this machine at which a server lists its models."""
    for endpoint in USUAL_ENDPOINTS:
        with Client(endpoint, api_key) as client:
            try:
                client.models()
            except RegistryError:
                continue
        return endpoint
    return None


def describe(client: Client) -> Server:
    listed = client.models()
    owners = (_OWNERS.get(str(entry.get("owned_by")).lower()) for entry in listed.values())
    server = Server({name: _listed(name, entry) for name, entry in listed.items()}, next(filter(None, owners), None))
    if server.engine == "tabbyapi":
        current = client.page("v1/model").get("id")
        return replace(server, loaded=[name for name in listed if name == current])
    if server.engine == "koboldcpp":  # it imitates the pages of several other engines
        return server
    if (props := client.page("props")).keys() & {"build_info", "model_path"}:
        server = _llama_cpp(server, props)
    elif version := text(client.page("version").get("version")):
        server = replace(server, version=version)
    elif (info := client.page("server_info") or client.page("get_server_info")).get("version"):  # its former name
        server = _sglang(server, info)
    elif version := text(client.page("api/version").get("version")):
        server = _ollama(replace(server, version=version), client.page("api/tags"), client.page("api/ps"))
    return replace(server, version=client.public(server.version) if server.version else None)


def _listed(name: str, entry: Mapping[str, Any]) -> ServedWeights:
    """vLLM gives the weights behind an alias as `root`, and llama.cpp their size under `meta`."""
    weights = model_name(entry.get("root")) or model_name(name)
    params = figure(dig(entry, "meta", "n_params"))
    return ServedWeights(
        name=weights,
        precision=gguf_precision(weights),
        params_b=round(params / 1e9, 3) if params else None,
        size_bytes=count(dig(entry, "meta", "size")),
    )


def _llama_cpp(server: Server, props: Mapping[str, Any]) -> Server:
    models = server.models
    file = model_name(str(props.get("model_path")).replace("\\", "/").rpartition("/")[2])
    if len(models) == 1 and props.get("model_path") not in (None, "", "none"):
        [(name, weights)] = models.items()
        # The file's name comes first: its header has no word for a quantiser's own mix, such as UD-Q4_K_XL.
        precision = gguf_precision(file) or gguf_precision(text(props.get("model_ftype"))) or weights.precision
        # A name given with -hf has the repository, which the file's does not.
        from_hub = "/" in (weights.name or "")
        path = text(props["model_path"])
        models = {name: replace(weights, name=weights.name if from_hub else file, precision=precision, file=path)}
    return replace(server, models=models, engine="llama.cpp", version=plain(props.get("build_info")))


def _sglang(server: Server, info: Mapping[str, Any]) -> Server:
    models = server.models
    if len(models) == 1 and (weights := model_name(info.get("model_path"))):
        models = dict.fromkeys(models, ServedWeights(weights, plain(info.get("quantization"))))
    devices = sglang_devices(info)
    return replace(server, models=models, engine="sglang", version=plain(info["version"]), device_count=devices)


def _ollama(server: Server, tags: Mapping[str, Any], running: Mapping[str, Any]) -> Server:
    loaded = {str(entry.get("name")): entry for entry in objects(running.get("models"))}
    models = dict(server.models)
    for entry in objects(tags.get("models")):
        if (name := str(entry.get("name"))) not in models:
            continue
        details, memory = mapping(entry.get("details")), loaded.get(name, {})
        size = figure(memory.get("size"))
        models[name] = replace(
            models[name],
            precision=models[name].precision or gguf_precision(text(details.get("quantization_level"))),
            params_b=billions(text(details.get("parameter_size"))),
            size_bytes=count(entry.get("size")),
            gpu_share=(figure(memory.get("size_vram")) or 0) / size if size else None,
        )
    return replace(server, models=models, engine="ollama", loaded=[name for name in loaded if name in models])
