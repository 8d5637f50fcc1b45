"""For every rule, a change that fires it and an honest near miss that does not."""

import hashlib

import pytest

from inference_index import limits
from inference_index.checks import published
from inference_index.checks.run import RULES
from synthetic import DIFF, DIGEST, NO_CONTAINER, RECORDS, SOURCE, row

TOKEN = "hf_" + "Ab1" * 12


def put(collection, **changes):
    return lambda registry: registry.put(collection, **changes)


def rows(*given):
    return put("speed-sweep", rows=list(given))


def write(path, content):
    return lambda registry: registry.write(path, content)


def both(*changes):
    return lambda registry: [change(registry) for change in changes]


def edit(collection, old, new):
    return lambda registry: registry.file(collection).write_text(
        registry.file(collection).read_text().replace(old, new, 1)
    )


def blob(content):
    manifest = put("asset", sha256=hashlib.sha256(content).hexdigest(), size_bytes=len(content))
    return both(write("registry/asset/fix.diff", content), manifest)


def link(target):
    return lambda registry: (registry.root / "registry/asset/link.diff").symlink_to(target)


def checks(digest, file):
    return put("recipe", launch__arguments=["-c", f"echo '{digest}  {file}' | sha256sum -c -"])


def nested(depth):
    return edit("recipe", '"metadata": {}', '"metadata": {"a": ' + "[" * depth + "]" * depth + "}")


CASES = [
    ("unreadable", edit("model", '"tiny",', '"tiny"'), edit("model", "{", "\ufeff{")),
    ("unreadable", edit("model", '"tiny"', '"\\ud800"'), edit("model", '"tiny"', '"\\ud83d\\ude00"')),
    ("duplicate-key", edit("model", '"params": 8', '"params": 8, "params": 9'), put("recipe", metadata={"id": 1})),
    ("not-finite", edit("model", '"params": 8', '"params": NaN'), put("model", name="NaN")),
    (
        "not-finite",
        edit("recipe", '"metadata": {}', '"metadata": {"a": 1e999}'),
        put("recipe", metadata={"a": "1e999,"}),
    ),
    ("shape", put("recipe", hardware_count="1"), put("recipe", hardware_count=1.0)),
    ("shape", put("recipe", extra=1), put("recipe", engine__extra=1)),
    ("older-spelling", put("model", params=None), put("model", active_params=None)),
    (
        "older-spelling",
        put("model", provenance__sources=[SOURCE | {"note": "x"}]),
        put("hardware", sources=[SOURCE | {"note": "x"}]),
    ),
    ("limit", nested(limits.NESTING), nested(limits.NESTING - 3)),
    ("limit", nested(100_000), nested(1)),
    ("limit", edit("model", "{", " " * limits.RECORD_BYTES + "{"), edit("model", "{", " " * 100_000 + "{")),
    (
        "secret",
        put("recipe", launch__environment__HF_TOKEN=TOKEN),
        put("recipe", launch__environment__HF_TOKEN="hf_xxx"),
    ),
    (
        "secret",
        put("recipe", launch__arguments=["--api-key", "k8Jq2mZx91"]),
        put("recipe", launch__arguments=["--api-key", "$KEY"]),
    ),
    (
        "secret",
        put("recipe", description="DB_PASSWORD=hunter22"),
        put("recipe", description="MAX_TOKENS=40960000, eos_token=im_end_1234"),
    ),
    (
        "secret",
        put("recipe", description="https://me:s3cr3t@host/x"),
        put("recipe", description="https://host:8000/a@b"),
    ),
    (
        "secret",
        write("campaigns/run/log.txt", f"using {TOKEN}"),
        write("campaigns/run/log.txt", "api_key=None, hf_token: null"),
    ),
    ("secret", blob(b"api_key: 4f9a8b7c6d5e\n"), blob(b"time per token: 12.53ms/token\ndisable_auth: true\n")),
    (
        "private-detail",
        put("recipe", launch__arguments=["/home/kim/m.gguf"]),
        put("recipe", launch__arguments=["/home/user/m.gguf"]),
    ),
    (
        "private-detail",
        put("recipe", description="at 10.0.0.7:80"),
        put("recipe", description="127.0.0.1", engine__version="10.0.0.7"),
    ),
    ("path-escape", put("asset", file="../../x"), put("asset", filename="conf/x")),
    ("path-escape", link("../../../outside"), link("fix.diff")),
    (
        "path-escape",
        put("recipe", launch__mounts__0__source="asset/../../x"),
        put("recipe", launch__mounts__0__source="~/x"),
    ),
    ("unknown-collection", write("registry/recipes/a.json", "{}"), write("registry/index/recipes.json", "{}")),
    ("stray-file", write("registry/model/a.yaml", ""), write("registry/model/.gitkeep", "")),
    ("id-mismatch", edit("recipe", '"id": "tiny"', '"id": "tinny"'), edit("price", "card--gb", "another")),
    ("id-duplicate", put("benchmark", id="Quiz"), put("benchmark", id="tiny")),
    ("id-unusable", put("benchmark", id="q" * 201), put("benchmark", id="测验 #1")),
    ("reference", put("recipe", hardware_id="card-42gb"), put("benchmark", rows__0__model_id=None)),
    ("products", put("hardware", products=["card", "gone"]), put("hardware", product_names=["Laptop"])),
    ("back-reference", put("recipe", speed_sweep_ids=[]), put("recipe", id="new", speed_sweep_ids=[])),
    ("back-reference", put("recipe", id="new"), lambda registry: registry.deploy("new", [row(decode=1)])),
    ("asset-blob", write("registry/asset/fix.diff", DIFF.replace(b" \n", b"\n")), blob(DIFF + b"\n")),
    ("asset-blob", put("asset", file="gone.diff"), put("asset", filename="gone.diff")),
    ("patch-malformed", blob(DIFF[:-6]), blob(DIFF.replace(b"\n", b"\r\n"))),
    ("patch-hash", checks("0" * 64, "/tmp/fix.diff"), checks("0" * 64, "/src/engine.py")),
    (
        "patch-hash",
        put("recipe", launch__asset_sha256={"fix": "0" * 64}),
        checks(RECORDS["asset"]["sha256"], "/tmp/fix.diff"),
    ),
    ("above-prediction", rows(row(prefill=40000)), rows(row(prefill=8000))),
    ("below-prediction", rows(row(decode=10)), rows(row(decode=70))),
    (
        "contradicts-catalogue",
        put("hardware", name="GeForce RTX 4090", memory__bandwidth_gb_per_s=10080),
        put("hardware", name="GeForce RTX 4090", memory__bandwidth_gb_per_s=1000),
    ),
    ("decode-ceiling", rows(row(decode=400)), rows(row(decode=230))),
    ("decode-ceiling", rows(row(4, decode=4000)), rows(row(4, decode=700))),
    ("decode-ceiling", rows(row(None, decode=200000)), rows(row(None, decode=3000))),
    (
        "decode-ceiling",
        both(rows(row(decode=9000)), put("recipe", description="Block diffusion.", serving__tensor_parallel=64)),
        both(rows(row(decode=9000)), put("model", architecture="block diffusion")),
    ),
    (
        "total-contradiction",
        rows(row(1, 512, 5.9, stream=65, prefill=1665)),
        rows(row(1, 131072, 1.6, stream=65, prefill=1665)),
    ),
    (
        "launch",
        put("recipe", launch__mounts__0__source="asset/gone.yml"),
        put("recipe", launch__mounts__0__source="cache"),
    ),
    (
        "weights-memory",
        both(
            put("model-instance", weights__size_gb=40),
            put("recipe", launch__arguments=["--no-mmap", "--cpu-offload-gb", "0", "--no-mmproj-offload"]),
        ),
        put("model-instance", weights__size_gb=25),
    ),
    ("prefill-ceiling", rows(row(prefill=60000, cache="cold")), rows(row(prefill=20000, cache="cold"))),
    ("peak-memory", rows(row(peak_vram_gb=23691)), rows(row(peak_vram_gb=25.5))),
    ("context-contradiction", rows(row(1, 32768, prefill=2000, ttft=250)), rows(row(2, 32768, prefill=2000, ttft=250))),
    ("context-contradiction", rows(row(1, 20, prefill=2000, ttft=9000)), rows(row(1, 20, prefill=2000, ttft=90))),
    ("total-contradiction", rows(row(4, decode=900, stream=50)), rows(row(4, decode=170, stream=50))),
    ("total-contradiction", rows(row(4, decode=12, stream=50)), rows(row(4, decode=12, stream=50, ttft=40000))),
    ("failed-requests", rows(row(decode=9, samples=9, failed_requests=1)), rows(row(samples=99, failed_requests=1))),
    ("beyond-belief", rows(row(decode=9, power_w=3e16)), rows(row(decode=9, power_w=3e4))),
    ("scattered-repeats", rows(row(decode=9), row(decode=19)), rows(row(decode=9), row(decode=17))),
    (
        "context-contradiction",
        rows(row(context=8192, prefill=512, ttft=24)),
        rows(row(context=25, prefill=512, ttft=24)),
    ),
    ("one-token-decode", rows(row(decode=3, output_tokens=1)), rows(row(prefill=900, output_tokens=1))),
    (
        "metrics-mismatch",
        put("speed-sweep", metrics={"concurrency": 8}),
        put("speed-sweep", metrics={"peak_prompt_tps": 4000.004}),
    ),
    ("beyond-recipe", rows(row(32, stream=5)), rows(row(32, outcome="oom"))),
    ("dates", put("speed-sweep", accepted_at="2025-01-09"), put("speed-sweep", measured_at="2025-01-11T23:00:00Z")),
    ("dates", put("speed-sweep", accepted_at="2999-01-01"), put("speed-sweep", measured_at=None)),
    ("duplicate-rows", put("speed-sweep", id="copy"), put("speed-sweep", id="again", rows=[row(decode=100.0)])),
    ("duplicate-rows", rows(*[row(decode=5, ttft=9)] * 2), rows(row(outcome="oom"), row(outcome="oom"))),
    (
        "standing",
        put("speed-sweep", source__standing="disputed"),
        put("speed-sweep", source__standing={"state": "disputed", "reason": "x"}),
    ),
    ("status-unearned", put("model-instance", revision="main"), put("speed-sweep", source={"kind": "acceptance-run"})),
    ("status-qualifies", put("recipe", status="candidate"), put("recipe", status="candidate", speed_sweep_ids=[])),
    (
        "container-digest",
        put("recipe", launch__image="x@sha256:" + "e" * 64),
        put("recipe", launch__image=f"x:tag@{DIGEST}"),
    ),
    (
        "launch",
        put("recipe", launch__arguments="--model x"),
        put("recipe", launch={"kind": "reference", "container": NO_CONTAINER}),
    ),
    (
        "weights-memory",
        put("model-instance", weights__size_gb=40),
        both(put("model-instance", weights__size_gb=40), put("recipe", launch__arguments=["--n-cpu-moe", "20"])),
    ),
    ("backend-device", put("recipe", serving__backend="ROCm"), put("recipe", serving__backend="Vulkan")),
    ("site-address", write("site/hardware.md", "# Cards"), write("site/cards.md", "# Cards")),
    ("site-encoding", write("site/notes.md", "Café".encode("cp1252")), write("site/notes.md", "Café")),
    ("site-link", write("site/notes.md", "[a](metods.md)"), write("site/notes.md", "[a](/explore/)")),
    ("site-template", write("site/templates/footer.html", "{% if %}"), write("site/templates/footer.html", "Hello")),
    ("site-unpublished", write("site/page.html", "Hello"), write("site/page.md", "Hello")),
    ("finetune-over-memory", put("finetune-run", measured_gib=30), put("finetune-run", measured_gib=23)),
    ("beyond-v1", put("hardware", accelerator_backend="cpu"), put("hardware", accelerator_backend="amd-npu")),
    ("price-currency", put("price", observations__0__currency="EUR"), put("price", region__name="Wales")),
    ("negative-score", put("benchmark", rows__0__score=-1), put("benchmark", rows__0__score=0)),
    (
        "provenance",
        put("model", huggingface__repository="acme/Other"),
        put("model", huggingface__repository="ACME/tiny-8b"),
    ),
]


def test_the_synthetic_registry_has_no_finding(registry):
    assert registry.json("validate", "--json-schema", "--strict") == {"records": 10, "findings": []}


def test_every_rule_has_a_case():
    # The rules on campaigns have theirs in tests/campaigns.
    assert {name for name in RULES if not name.startswith("campaign")} == {case[0] for case in CASES} | {"json-schema"}


@pytest.mark.parametrize(("rule", "change"), [case[:2] for case in CASES])
def test_the_rule_fires(registry, rule, change):
    change(registry)
    found = registry.findings(rule)
    assert found
    assert all(each["level"] == RULES[rule].level and each["hint"] and each["line"] for each in found)
    registry.run("validate", "--strict", code=int(any(each["level"] != "note" for each in registry.findings())))


@pytest.mark.parametrize(("rule", "change"), [case[::2] for case in CASES])
def test_an_honest_near_miss_does_not(registry, rule, change):
    change(registry)
    assert registry.findings(rule) == []


def test_json_schema_reports_where_it_is_stricter_than_the_models(registry, monkeypatch):
    monkeypatch.setattr(published, "json_schema", lambda model: {"properties": {"params": {"maximum": 1}}})
    (finding,) = registry.json("validate", "--json-schema", code=1)["findings"]
    assert (finding["rule"], finding["pointer"]) == ("json-schema", "/params")
