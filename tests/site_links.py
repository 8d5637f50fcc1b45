"""Following a built site's links."""

import os
import re
from html import unescape
from urllib.parse import unquote, urlsplit

LINK = re.compile(r'<(\w+)[^>]*? (?:href|src|action)="([^"]*)"')


def broken_links(site):
    """Internal links that lead nowhere or are not relative, and anything loaded from another host."""
    # A large site has hundreds of thousands of links, so each is looked up in a set and not on the disk.
    files = [os.path.join(folder, name) for folder, _, names in os.walk(site.resolve()) for name in names]
    targets = {*files, *(os.path.dirname(file) for file in files if os.path.basename(file) == "index.html")}
    broken = []
    for page in site.resolve().rglob("*.html"):
        folder = str(page.parent)
        for tag, address in dict.fromkeys(LINK.findall(page.read_text("utf-8"))):
            url = urlsplit(unescape(address))
            if url.scheme:
                fine = url.scheme == "data" or (tag == "a" and url.scheme in ("http", "https"))
            elif page.name == "404.html" and url.path == "/":  # served at any depth, it cannot link relatively
                fine = True
            else:
                fine = os.path.normpath(os.path.join(folder, unquote(url.path))) in targets
            if not fine:
                broken.append((str(page.relative_to(site.resolve())), address))
    return broken
