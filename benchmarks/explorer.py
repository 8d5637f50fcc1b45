"""The explorer in Chromium: time to the first table, and to the frame after a filter or a sort."""

import gzip
import json
import shutil
import statistics
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import sync_playwright

PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));"
ACT = f"""async ([selector, value]) => {{
    const control = document.querySelector(selector), start = performance.now();
    if (value === null) control.click();
    else {{ control.value = value; control.dispatchEvent(new Event(control.matches("input") ? "input" : "change")); }}
    {PAINTED}
    return performance.now() - start;
}}"""
FIRST_TABLE = f"""async () => {{
    while (!document.querySelector("#table td")) await new Promise(requestAnimationFrame);
    {PAINTED}
    return performance.now();
}}"""
ACTIONS = [("#by-engine", "vLLM"), ("#by-engine", ""), ("#by-concurrency", "4"), ("#by-concurrency", "")]
ACTIONS += [
    ("#q", "oak 27b"),
    ("#q", ""),
    *((f"#table th:nth-child({column}) button", None) for column in (1, 7, 10, 10)),
]


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


def measure_explorer(site, runs=5):
    """Points, gzipped bytes, ms to the first table, and ms for the slowest action (medians)."""
    data = (site / "data/points.json").read_bytes()
    loads = []
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=site)) as server,
        sync_playwright() as playwright,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(runs):
            page = browser.new_page()
            page.goto(f"http://127.0.0.1:{server.server_port}/explore/", wait_until="commit")
            loads.append([page.evaluate(FIRST_TABLE)])
            for action in ACTIONS:
                page.wait_for_timeout(500)  # a person's pace
                loads[-1].append(page.evaluate(ACT, action))
            page.close()
        server.shutdown()
    first, *actions = map(statistics.median, zip(*loads, strict=True))
    return len(json.loads(data)["tokens"]), len(gzip.compress(data, 6)), first, max(actions)
