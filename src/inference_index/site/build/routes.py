"""Every file of the site. A new kind of page is one module with `routes` or `record_routes`, named here."""

from collections.abc import Callable

from inference_index.site.context import Site
from inference_index.site.pages import (
    accuracy,
    answer_data,
    campaign,
    compare,
    device,
    domain_script,
    explore,
    files,
    findings,
    fit,
    general,
    home,
    lists,
    model,
    moved,
    prices,
    record,
    search,
    serving,
    sitemap,
    sources,
    static_api,
    sweep,
)

# `general` is last, so that a registry's own page takes the place of a built-in one such as search/.
_MODULES = (
    home,
    accuracy,
    moved,
    device,
    model,
    explore,
    domain_script,
    answer_data,
    compare,
    fit,
    serving,
    search,
    findings,
    lists,
    prices,
    sources,
    campaign,
    files,
    static_api,
    general,
)
_RECORD_MODULES = (record, sweep, static_api)


def all_routes(site: Site) -> dict[str, Callable[[], bytes]]:
    routes = {path: make for module in _MODULES for path, make in module.routes(site)}
    for collection in site.pages:
        for entry in site.entries(collection):
            for module in _RECORD_MODULES:
                routes.update(module.record_routes(site, entry))
    routes.update(sitemap.routes(site, list(routes)))
    return routes
