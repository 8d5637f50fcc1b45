"""A registry's own pages and images, from its site/ folder."""

import base64
import re
from functools import partial
from urllib.parse import quote

from markupsafe import Markup

from inference_index.checks.own_links import LOCAL_LINK, Links
from inference_index.checks.own_pages import THEME, has_free_address, is_passive, own_files
from inference_index.checks.run import Audit
from inference_index.site.markdown import page_title, render_markdown

GUIDE = "reading-the-numbers"
HOME = "index"
# Pages that come from Jekyll or Hugo open with settings, which Markdown would show as a heading.
_FRONT_MATTER = re.compile(r"\A---\s*\n[\w-]+:.*?\n---\s*(\n|\Z)", re.DOTALL)


class Documents:
    def __init__(self, audit: Audit) -> None:
        self._tree = audit.snapshot.tree
        paths = [path for path in own_files(self._tree.paths) if has_free_address(path) and audit.is_publishable(path)]
        self._links = Links(audit.readings, self._tree.paths, paths)
        # The Markdown pages by name: the built-in guide, and those of site/.
        self.texts = {GUIDE: (THEME / f"{GUIDE}.md").read_text("utf-8")}
        self._sources = {GUIDE: f"site/{GUIDE}.md"}
        for path, address in self._links.own.items():
            if path.endswith(".md"):
                name, text = address.rstrip("/") or HOME, self._tree.read(path).decode("utf-8-sig", "replace")
                self.texts[name], self._sources[name] = _FRONT_MATTER.sub("", text), path
        self.files = {address: path for path, address in self._links.own.items() if is_passive(path)}
        self._drawings = {address: path for path, address in self._links.own.items() if path.endswith(".svg")}

    @property
    def titles(self) -> dict[str, str]:
        """Of the pages that stand alone."""
        return {name: page_title(text, name) for name, text in self.texts.items() if name != HOME}

    @property
    def folder_pages(self) -> list[str]:
        """The names of those that are a folder's index.md."""
        return [name for name, path in self._sources.items() if path == f"site/{name}/index.md"]

    @property
    def logo(self) -> str | None:
        return next((name for name in ("logo.png", "logo.webp", "logo.jpg") if name in self.files), None)

    def html(self, name: str) -> Markup:
        text = self.texts.get(name, "")
        return render_markdown(text, resolve=partial(self._resolve, name), below=1 if name == HOME else 0)

    def _resolve(self, name: str, link: str) -> str:
        parts = LOCAL_LINK.fullmatch(link)
        if not (parts and parts["path"]):
            return link
        root = "./" if name == HOME else "../" * (name.count("/") + 1)
        target = self._links.target(self._sources[name], parts["path"])
        if target is None:  # the rule site-link reports it
            return link
        if target in self._drawings:  # inside the page an SVG runs no script, which it would at an address of its own
            return f"data:image/svg+xml;base64,{base64.b64encode(self._tree.read(self._drawings[target])).decode()}"
        return root + quote(target) + (parts["rest"] or "")
