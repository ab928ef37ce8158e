"""Finds the lines of a comment that begin in prose, rather than in code, a quote or hidden HTML."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

#: Bounds the Markdown parser's work. A block or a line of prose costs a step or two; a fenced log costs one.
MAX_STEPS = 4000
#: Lines are bounded as well, because the parser visits every line, even of a fenced log.
MAX_LINES = 10_000
#: This is just under the depth at which the parser silently gives up on the rest of the text.
_MAX_DEPTH = 18

#: A command inside one of these HTML elements does not count.
_HIDING_TAGS = "details|pre|code|blockquote|script|style|textarea"
_TAG_WITH_ATTRIBUTES = r"""<[a-z]\w*+(?:\s++[\w-]++=(?:"[^"]*+"|'[^']*+'))++\s*+/?>"""
#: Matches the next thing in a block that bears on whether a line is hidden.
_MARKUP = re.compile(
    r"\n"
    r"|\\[\\`<]"  # An escaped character opens nothing.
    r"|`+"
    r"|<!--"
    rf"|<(?P<closing>/?)(?P<tag>{_HIDING_TAGS})(?=[\s>/]|$)"
    rf"|{_TAG_WITH_ATTRIBUTES}",  # It is skipped whole, so that a line inside an attribute is hidden.
    re.IGNORECASE,
)
# One level of quoting hides as much as many, and each level costs the parser a pass over the text.
_DEEP_QUOTE = re.compile(r"^(?: ?>){3,}+", re.MULTILINE)
# Outlook quotes the message that it answers by putting it below a header, with no `>`.
_QUOTED_MAIL = re.compile(
    r"^(?:-{2,9} ?(?:Original|Forwarded) Message ?-{2,}|\**+From:.*+\n\**+(?:Sent|Date):)",
    re.MULTILINE | re.IGNORECASE,
)


class _TooIntricate(Exception):
    """The comment would take the Markdown parser too long, or is nested too deeply for it."""


def prose_lines(text: str, last: int) -> set[int] | None:
    """Returns the numbers of the prose lines, or None if it would take too long to tell.

    Lines are counted from 0. Those after line `last` may be left out.
    """
    lines = _DEEP_QUOTE.sub(">>", text).split("\n")
    # What follows a blank line cannot change what went before it.
    end = next((number for number in range(last, len(lines)) if not lines[number].strip(" \t")), len(lines))
    if end > MAX_LINES:
        return None
    source = "\n".join(lines[:end])
    try:
        blocks = _markdown_parser().parse(source, {"steps": 0})
    except _TooIntricate:
        return None
    prose = _visible_lines(blocks, lines)
    mail_headers = (source.count("\n", 0, header.start()) for header in _QUOTED_MAIL.finditer(source))
    quoted_mail_start = next((line for line in mail_headers if line in prose), end)
    return {line for line in prose if line < quoted_mail_start}


def _visible_lines(blocks: list[Token], lines: list[str]) -> set[int]:
    """Returns the numbers of the lines, in paragraphs and HTML, that no quote, code span or tag hides."""
    scanner = _InlineScanner()
    visible: set[int] = set()
    quote_depth = 0
    for block in blocks:
        if block.type in ("blockquote_open", "blockquote_close"):
            quote_depth += block.nesting
        elif block.type in ("inline", "html_block") and block.map and not quote_depth:
            start, end = block.map
            # The token's own content will not do: it has lost any leading lines of non-breaking spaces.
            content = "\n".join(lines[start:end])
            is_markdown = block.type == "inline"
            visible.update(start + line for line in scanner.visible_lines(content, is_markdown))
    return visible


@cache
def _markdown_parser() -> MarkdownIt:
    """Returns a parser that finds only blocks, and that calls `_spend_step` before its own rules."""
    parser = MarkdownIt("commonmark").disable(["inline", "text_join"])
    interrupts = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before("code", "budget", _spend_step, {"alt": interrupts})
    return parser


def _spend_step(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Counts the parser's work, and stops it at the limit. It is a block rule that never matches."""
    # Each level of nesting reads the line again, a character at a time.
    state.env["steps"] += 1 + state.level // 4 + (state.eMarks[start] - state.bMarks[start]) // 100
    if state.env["steps"] > MAX_STEPS or state.level >= _MAX_DEPTH:
        raise _TooIntricate
    return False


class _InlineScanner:
    """Follows code spans and HTML from block to block.

    The Markdown parser cannot do this for us, because its inline tokens carry no line numbers.
    """

    def __init__(self) -> None:
        self._open_tags: Counter[str] = Counter()
        self._in_comment = False

    def visible_lines(self, text: str, is_markdown: bool) -> Iterator[int]:
        """Yields the number, within this block, of each line whose beginning is not hidden."""
        line_breaks = [match.start() for match in re.finditer("\n", text)]
        backtick_ends_by_length: dict[int, list[int]] = defaultdict(list)
        for backticks in re.finditer("`+", text):
            backtick_ends_by_length[len(backticks[0])].append(backticks.end())
        last_comment_end = text.rfind("-->")

        position = 0
        if self._in_comment:
            position = self._skip_comment(text, 0)
        elif not self._open_tags.total():
            yield 0
        while match := _MARKUP.search(text, position):
            markup, position = match[0], match.end()
            if markup == "\n" and not self._open_tags.total():
                yield bisect_right(line_breaks, match.start())
            elif markup == "<!--":
                # In a paragraph, a comment that is never closed is ordinary text.
                if not is_markdown or last_comment_end > match.start():
                    position = self._skip_comment(text, position - len("--"))  # `<!-->` is a whole comment.
            elif markup[0] == "`" and is_markdown:
                position = _skip_code_span(backtick_ends_by_length[len(markup)], position)
            elif markup[0] == "\\" and not is_markdown:
                position -= 1  # HTML has no backslash escapes.
            elif match["tag"]:
                tag = match["tag"].lower()
                step = -1 if match["closing"] else 1
                self._open_tags[tag] = max(0, self._open_tags[tag] + step)

    def _skip_comment(self, text: str, position: int) -> int:
        """Returns the offset after the HTML comment, or the block's end if the comment goes on beyond it."""
        end = text.find("-->", position)
        self._in_comment = end < 0
        return len(text) if self._in_comment else end + len("-->")


def _skip_code_span(backtick_ends: list[int], position: int) -> int:
    """Returns the offset after the backticks that close a code span, or `position` if none do."""
    closing = bisect_right(backtick_ends, position)
    return backtick_ends[closing] if closing < len(backtick_ends) else position
