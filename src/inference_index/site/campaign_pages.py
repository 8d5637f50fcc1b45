"""The list of campaigns, and a page for each."""

from functools import partial

from inference_index.site.context import Routes, Site


def routes(site: Site) -> Routes:
    yield "campaigns/index.html", partial(site.render, "document.html", "campaigns/", "Campaigns", body="")
