import os
import shutil
import threading
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

from project_registry import PROJECT
from synthetic import row, run

BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser")  # the first takes a third less time
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
UNWANTED_FEATURES = [
    # Even headless, each window loads the address bar's popups, which costs more than most tests do.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup"),
    # This list takes the place of Playwright's, where these keep the browser off the network and tests steady.
    *("AimEnabled", "LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints"),
    *("PreconnectToSearch", "HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable"),
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "PaintHolding"),
]


def need(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


@pytest.fixture(scope="session")
def browser():
    found = (shutil.which(name) for name in BROWSERS)
    program = need(next(filter(None, found), None), "chromium on PATH")
    arguments = [*QUIET, "--disable-gpu", f"--disable-features={','.join(UNWANTED_FEATURES)}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=arguments)


@pytest.fixture(scope="session")
def axe():
    file = PROJECT / "node_modules/axe-core/axe.min.js"
    need(file.exists(), "axe-core: run `make node_modules/.installed`")
    return file.read_text()


class Quiet(SimpleHTTPRequestHandler):
    def handle(self):
        with suppress(ConnectionError):  # a test may leave a page while it loads
            super().handle()

    def end_headers(self):
        self.send_header("Cache-Control", "max-age=600")  # or each page asks again for dozens of scripts
        super().end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def serve(tmp_path_factory):
    """Puts a built site under a sub-path of a loopback server, and gives its address."""
    top = tmp_path_factory.mktemp("www")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=top))
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def address_of(site):
        folder = top / f"site-{len(list(top.iterdir()))}"
        folder.mkdir()
        (folder / "sub").symlink_to(site)
        return f"http://127.0.0.1:{server.server_port}/{folder.name}/sub/"

    yield address_of
    server.shutdown()


@pytest.fixture(scope="session")
def publish(serve, tmp_path_factory):
    """Builds a registry and serves it."""

    def build(root):
        site = tmp_path_factory.mktemp("site")
        run("build", "--root", root, "--out", site, "--keep-going")
        return serve(site)

    return build


@pytest.fixture(scope="session")
def project_site(serve, project_build):
    return serve(project_build)


@pytest.fixture
def site(publish, registry):
    """Three people have run Tiny 8B on the Card 4000, at 8k."""
    for person, speed in (("ann", 100), ("bo", 104), ("cy", 110)):
        registry.deploy(person, [row(1, 8192, speed)], {"source__submitter": person}, engine__name="llama.cpp")
    return publish(registry.root)


@pytest.fixture
def page(browser):
    """A page whose test fails on any console error or dialog."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, problems = context.new_page(), []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("dialog", lambda dialog: (problems.append("a script ran"), dialog.dismiss()))
    yield page
    context.close()
    assert problems == []
