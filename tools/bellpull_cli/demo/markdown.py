"""Renders a comment as GitHub would: Markdown first, and then only harmless HTML is kept."""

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


def render(text: str, *, html: bool) -> Markup:
    """Returns the text as safe HTML. Without `html`, tags in the text are shown as they were typed."""
    parser = MarkdownIt("commonmark", {"html": html, "breaks": True}).enable(["table", "strikethrough"])
    sanitiser = _Sanitiser()
    sanitiser.feed(parser.disable("image").render(text))
    sanitiser.close()
    return Markup("".join(sanitiser.output))


class _Sanitiser(HTMLParser):
    """Writes the document anew from allowed tags and escaped text, with every tag closed."""

    def __init__(self) -> None:
        super().__init__()
        self.output: list[str] = []
        self._open: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag not in _ALLOWED_TAGS:
            return
        self.output.append(f"<{tag}{_safe_attributes(tag, dict(attrs))}>")
        if tag not in _VOID_TAGS:
            self._open.append(tag)

    def handle_endtag(self, tag: str) -> None:
        while tag in self._open:
            innermost = self._open.pop()
            self.output.append(f"</{innermost}>")
            if innermost == tag:
                return

    def handle_data(self, data: str) -> None:
        self.output.append(escape(data))

    def close(self) -> None:
        super().close()
        self.output.extend(f"</{tag}>" for tag in reversed(self._open))


def _safe_attributes(tag: str, given: dict[str, str | None]) -> str:
    href = given.get("href") or ""
    if tag == "a" and href.startswith(("http://", "https://")):
        return f' href="{escape(href)}" target="_blank" rel="noopener noreferrer"'
    return " open" if tag == "details" and "open" in given else ""
