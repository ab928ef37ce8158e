"""Renders a comment as GitHub would: Markdown first, and then only harmless HTML is kept."""

import re
from html import escape
from html.parser import HTMLParser

from markdown_it import MarkdownIt
from markupsafe import Markup

_VOID_TAGS = {"br", "hr"}
_ALLOWED_TAGS = _VOID_TAGS | {
    *("a", "b", "code", "del", "em", "i", "kbd", "s", "strong", "sub", "sup"),
    *("blockquote", "details", "h1", "h2", "h3", "h4", "h5", "h6", "li", "ol", "p", "pre", "summary", "ul"),
    *("table", "tbody", "td", "th", "thead", "tr"),
}
# A browser would break a line at any hyphen of a flag. A longer word than this has to break to fit a phone.
_FLAG = re.compile(r"(?<![\w-])--\w[\w-]{0,29}(?![\w-])")


def render(text: str, *, html: bool, page_url: str = "") -> Markup:
    """Returns the text as safe HTML. Without `html`, tags in the text are shown as they were typed.

    `page_url` is GitHub's address for the page that shows the text.
    """
    parser = MarkdownIt("commonmark", {"html": html, "breaks": True}).enable(["table", "strikethrough"])
    sanitiser = _Sanitiser(page_url)
    sanitiser.feed(parser.disable("image").render(text))
    sanitiser.close()
    return Markup("".join(sanitiser.output))


def link_attributes(href: str, page_url: str) -> Markup:
    """Returns the attributes of a link, which opens in a new tab unless it leads to a part of this page."""
    if page_url and href.startswith(f"{page_url}#"):
        return Markup(' href="{}"').format(href.removeprefix(page_url))
    if href.startswith(("http://", "https://")):
        return Markup(' href="{}" target="_blank" rel="noopener noreferrer"').format(href)
    return Markup()


class _Sanitiser(HTMLParser):
    """Writes the document anew from allowed tags and escaped text, with every tag closed."""

    def __init__(self, page_url: str) -> None:
        super().__init__()
        self._page_url = page_url
        self.output: list[str] = []
        self._open: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag not in _ALLOWED_TAGS:
            return
        self.output.append(f"<{tag}{self._safe_attributes(tag, dict(attrs))}>")
        if tag not in _VOID_TAGS:
            self._open.append(tag)

    def handle_endtag(self, tag: str) -> None:
        while tag in self._open:
            innermost = self._open.pop()
            self.output.append(f"</{innermost}>")
            if innermost == tag:
                return

    def handle_data(self, data: str) -> None:
        self.output.append(_FLAG.sub(r'<span class="flag">\g<0></span>', escape(data)))

    def close(self) -> None:
        super().close()
        self.output.extend(f"</{tag}>" for tag in reversed(self._open))

    def _safe_attributes(self, tag: str, given: dict[str, str | None]) -> str:
        if tag == "a":
            return link_attributes(given.get("href") or "", self._page_url)
        return " open" if tag == "details" and "open" in given else ""
