"""The pairing of points and the search exist on both sides. The same cases hold them together."""

import json
from random import Random

import pytest
from playwright.sync_api import expect

from fit_cases import CHECKS, geometry_from_config
from inference_index.query.search import search, words
from synthetic import row

PAIRS = """async (ids) => {
    const { pairs, differences } = await import("../static/pairing.js");
    const { load } = await import("../static/page.js");
    const { runs, rules } = await load("data/compare.json");
    const bundles = await Promise.all(runs.map((run) => load(`data/compare/${run[3]}.json`)));
    const sides = ids.map((id) => bundles.flat().find((side) => side.id === id));
    return [pairs(sides, rules), differences(sides)];
}"""


@pytest.mark.parametrize(("config", "options"), [check[:2] for check in CHECKS])
def test_the_fit_page_and_the_command_agree(page, publish, registry, config, options):
    registry.put("model-geometry", **geometry_from_config(config))
    words = options.replace("kv-dtype", "kv").split()
    query = "&".join(f"{name[2:]}={value}" for name, value in zip(words[::2], words[1::2], strict=True))
    page.goto(f"{publish(registry.root)}fit/?hardware=card-24gb&model=tiny-8b&{query}")
    printed = registry.json("fit", "--hardware", "card-24gb", "--model", "tiny-8b", *options.split())
    expect(page.locator("#result")).to_contain_text(f"The KV cache takes ≈ {int(printed['kv_cache_mib'] + 0.5):,} MiB")
    expect(page.locator("#verdict b")).to_have_text(printed["summary"]["verdict"], ignore_case=True)


def test_the_compare_page_and_the_command_agree(page, publish, registry):
    random = Random(1)

    def any_row():
        speed = random.randint(80, 90)
        spread = {
            "decode_tok_s_per_stream_stddev": random.choice([None, 0, 1, 4]),
            "samples": random.choice([None, 1, 3, 30]),
        }
        state = random.choice(
            [{}, {}, {"cache": "cold"}, {"cache": "warm"}, {"outcome": "oom"}, {"context_scope": "configured"}]
        )
        decode = random.choice([{"stream": speed}, {"stream": speed}, {"decode": speed}, {"stream": 9000}, {}])
        context = random.choice([None, 4000, 4096, 4300, *(2**power for power in range(5, 18))])
        state |= {"output_tokens": random.choice([128, 128, 130, 512, None])}
        if random.random() < 0.02:
            return row(random.choice([None, 1]), context, outcome="failed", output_tokens=None)
        return row(random.choice([1, 4]), context, ttft=random.choice([None, 900, 950]), **spread, **state, **decode)

    ids = ["a", "b", "c", "d"]
    for name, speed in zip(ids, (80, 90, 70, 81), strict=True):
        steady = row(2, stream=speed, samples=4, decode_tok_s_per_stream_stddev=2)
        alike = row(3, stream=80 + speed / 100, samples=4, decode_tok_s_per_stream_stddev=2)
        registry.deploy(name, [steady, alike, *(any_row() for _ in range(120))], engine__version=name)
    registry.put("recipe", id="d", speed_sweep_ids=["d-sweep"], serving__speculation="mtp")
    page.goto(f"{publish(registry.root)}compare/?{'&'.join(f'id={name}' for name in ids)}")
    pairs, differences = page.evaluate(PAIRS, ids)
    printed = registry.json("compare", *ids)

    def gist(pair):
        cells = [
            (cell["value"], cell["ratio"], cell["verdict"], cell["text"].partition(" (")[0]) for cell in pair["cells"]
        ]
        return pair["conditions"], pair["figure"], pair["caveats"], cells

    assert list(map(gist, pairs)) == list(map(gist, printed["pairs"]))
    assert differences == [[each["name"], *each["values"]] for each in printed["differences"]]
    assert any("vague failure" in pair["caveats"] for pair in pairs)
    assert any("speculation" in pair["caveats"] for pair in pairs)
    assert all(verdict in json.dumps(pairs) for verdict in ("faster", "slower", "within noise", "too few samples"))


def test_the_explorer_and_the_command_search_alike(page, publish, registry):
    names = [
        "Qwen3.8-27B RTX 4090 SGLang",
        "Qwen3-8B RTX 4090 llama.cpp",
        "Gemma 4 12B Apple M3 Max MLX",
        "通义 7B H100 vLLM",
        "Qwen3.5-0.8B qwen3-5-0-8b 2 × RTX 3090",
        "gpt-oss-20b Mac mini M4 MacBook Pro M4",
    ]
    queries = ["4090 qwen 27b", "qwen27b", "sglnag", "gema", "gemmma", "gamma", "llamacpp", "lama-cpp", "409", "m3max"]
    queries += ["mlz", "gxmmx", "通义", "-", "", "8b", "RTX-4090 sgl", "h100 nothing", "int8", "mac", "Mac 12b"]
    queries += [
        "2x3090s",
        "dual 3090",
        "3090x2",
        "2 x 3090",
        "4x",
        "0.8b",
        "qwen3-5-0-8b",
        "qwen0.8b",
        "gtp-oss",
        "rxt",
    ]
    queries += ["gtx", "qwn3", "m4 pro", "m4 mini", "macbook pro", "how fast is qwen on my 4090", "fit", "qwen3:8b"]
    page.goto(f"{publish(registry.root)}explore/")
    theirs = page.evaluate(
        """async ([queries, names]) => {
            const { search, words } = await import("../static/search.js");
            return queries.map((query) => search(query, names.map(words)));
        }""",
        [queries, names],
    )
    texts = list(map(words, names))
    assert theirs == [[text in search(query, set(texts)) for text in texts] for query in queries]
    assert theirs[:3] == [[True, False, False, False, False, False]] * 3
    assert [theirs[queries.index(typed)].count(True) for typed in ("8b", "2x3090s", "gtx", "m4 pro")] == [1, 1, 0, 0]


def test_the_compare_page_shows_a_failure_and_a_verdict_as_the_command_does(page, publish, registry):
    def timed(context, speed, stddev, samples=None):
        return row(1, context, stream=speed, decode_tok_s_per_stream_stddev=stddev, samples=samples)

    crash = row(None, 32768, outcome="failed", output_tokens=None)
    registry.deploy("a", [timed(128, 20, 0.1), timed(505, 15.409, 0.398, 3), timed(32768, 3.2, 0), timed(65536, 3, 0)])
    registry.deploy("b", [timed(128, 16.4, 0.1), timed(518, 14.376, 0.416, 3), crash])
    page.goto(f"{publish(registry.root)}compare/?id=a&id=b")
    theirs = page.get_by_role("group", name="Points").locator("td:nth-child(3)")
    expect(theirs).to_contain_text(["0.82 × slower", "0.93 × slower", "failed", "a smaller load failed"])
    expect(theirs.nth(2)).to_have_text("failed")
