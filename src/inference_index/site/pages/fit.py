"""The pages that a script fills with the answer to one question."""

from functools import partial

from inference_index.site.context import Routes, Site


def routes(site: Site) -> Routes:
    yield "fit/index.html", partial(site.render, "fit.html", "fit/", "Will it fit?")
    yield "buy/index.html", partial(site.render, "buy.html", "buy/", "What should I buy?")
