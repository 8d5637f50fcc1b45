"""Markdown from a registry: no raw HTML, and nothing that loads from another host."""

import re
from collections.abc import Callable
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from inference_index.checks.own_links import LOCAL_LINK, is_outside_link
from inference_index.domain.names import slug

# Takes a relative link as its writer meant it, and gives the address that the page needs.
Resolver = Callable[[str], str]


@cache
def _parser(own_page: bool) -> MarkdownIt:
    def is_allowed(url: str) -> bool:
        return is_outside_link(url) or bool(own_page and LOCAL_LINK.fullmatch(url))

    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.validateLink = is_allowed  # type: ignore[method-assign]
    return parser if own_page else parser.disable("image")


def page_title(text: str, fallback: str) -> str:
    return _first(text, "heading_open", "h1") or fallback


def page_summary(text: str) -> str:
    return _first(text, "paragraph_open", "p")


def _first(text: str, opening: str, tag: str) -> str:
    """The plain words of the first block of a kind."""
    tokens = _parser(own_page=True).parse(text)
    for index, token in enumerate(tokens):
        if (token.type, token.tag) == (opening, tag):
            return _plain(tokens[index + 1])
    return ""


def _plain(inline: Token) -> str:
    pieces = [" " if child.type == "softbreak" else child.content for child in inline.children or ()]
    return "".join(pieces).strip()


def render_markdown(text: str, *, resolve: Resolver | None = None, below: int = 0) -> Markup:
    """`below` is the heading level that the text stands under. Only the pages of site/ get a `resolve`."""
    parser = _parser(own_page=resolve is not None)
    tokens = parser.parse(text)
    for index, token in enumerate(tokens):
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + below, 6)}"
        if token.type == "heading_open" and resolve:
            _name_heading(token, tokens[index + 1], f"section-{index}")
        if token.type in ("table_open", "fence", "code_block"):  # these scroll sideways, also by keyboard
            token.attrs |= {"class": "scrolls", "tabindex": "0"}
        if style := token.attrs.pop("style", None):  # the Content-Security-Policy allows no inline style
            token.attrSet("class", "num" if "right" in str(style) else "")
        if resolve and token.children:
            token.children = [piece for child in token.children for piece in _resolved(child, resolve)]
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def _name_heading(opening: Token, inline: Token, fallback: str) -> None:
    """It also gets the anchor that GitHub gives it, so that a link which works there works here."""
    ours = slug(inline.content) or fallback
    opening.attrSet("id", ours)
    githubs = re.sub(r"[^\w -]", "", _plain(inline).lower()).replace(" ", "-")
    if githubs and githubs != ours and inline.children:
        inline.children[:0] = [Token("span_open", "span", 1, {"id": githubs}), Token("span_close", "span", -1)]


def _resolved(token: Token, resolve: Resolver) -> list[Token]:
    """A link or an image with its address resolved. An image on another host becomes a link to it."""
    if token.type not in ("link_open", "image"):
        return [token]
    attribute = "src" if token.type == "image" else "href"
    address = str(token.attrs[attribute])
    if LOCAL_LINK.fullmatch(address):
        token.attrSet(attribute, resolve(address))
    elif token.type == "image":
        words = Token("text", "", 0, content=token.content or address)
        return [Token("link_open", "a", 1, {"href": address}), words, Token("link_close", "a", -1)]
    return [token]
