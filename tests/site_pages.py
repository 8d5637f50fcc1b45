"""Single pages of a registry's site, made without building the rest."""

from inference_index.checks.run import audit
from inference_index.site.build.routes import all_routes
from inference_index.site.context import Site
from inference_index.store.load import load
from inference_index.store.tree import FolderTree


def routes_of(root):
    return all_routes(Site(audit(load(FolderTree(root))), root))


def page_of(root, path):
    return routes_of(root)[f"{path}/index.html".lstrip("/")]().decode()
