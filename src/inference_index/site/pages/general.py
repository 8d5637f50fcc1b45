"""The Markdown pages and their images, the 404 page, and the styles and scripts."""

from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from markupsafe import Markup

from inference_index.checks.own_pages import BUILT_IN_PAGES, RESERVED, STYLE, THEME
from inference_index.site.context import Routes, Site
from inference_index.site.markdown import page_summary
from inference_index.site.pages.moved import MovedView


@dataclass(frozen=True)
class DocumentView:
    body: Markup
    summary: str


@dataclass(frozen=True)
class LostView:
    alone: bool
    sections: list[str]


def routes(site: Site) -> Routes:
    yield "404.html", partial(not_found, site, site.config.url)
    yield ".nojekyll", bytes
    for file in sorted((THEME / "static").rglob("*.*")):
        yield file.relative_to(THEME).as_posix(), file.read_bytes
    if site.has_style:
        yield "static/custom.css", partial(site.tree.read, STYLE)
    for name, title in site.documents.titles.items():
        yield f"{name}/index.html", partial(_document, site, name, title)
    for name in site.documents.folder_pages:  # the name of its file is an address of it too
        path, view = f"{name}/index/", MovedView(f"{quote(name)}/")
        yield f"{path}index.html", partial(site.render, "moved.html", path, site.documents.titles[name], view)
    for address, path in site.documents.files.items():
        yield address, partial(site.tree.read, path)


def not_found(site: Site, root: str | None) -> bytes:
    """It is served at any depth, so its links need the site's own address. Without that it stands alone."""
    view = LostView(root is None, sorted(RESERVED | BUILT_IN_PAGES))
    return site.render("404.html", "", "No such page", view, root=root and f"{root.rstrip('/')}/")


def _document(site: Site, name: str, title: str) -> bytes:
    view = DocumentView(site.documents.html(name), page_summary(site.documents.texts[name]))
    return site.render("document.html", f"{name}/", title, view)
