"""Which lines of a comment begin in prose, rather than in code, a quote or hidden HTML."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

#: Bounds the Markdown parser's work. A block or a line of prose costs a step or two; a fenced log costs one.
MAX_STEPS = 4000
#: The parser visits every line, even of a fenced log.
MAX_LINES = 10_000
#: Just under the depth at which the parser gives up on the rest of the text, and says nothing.
_MAX_DEPTH = 18
_HIDING = "details|pre|code|blockquote|script|style|textarea"
_ATTRIBUTES = r"""<[a-z]\w*+(?:\s++[\w-]++=(?:"[^"]*+"|'[^']*+'))++\s*+/?>"""
_MARKUP = re.compile(rf"\n|\\[\\`<]|`+|<!--|<(/?)({_HIDING})(?=[\s>/]|$)|{_ATTRIBUTES}", re.IGNORECASE)
# One level of quoting hides as much as many, and each level costs the parser a pass over the text.
_DEEP_QUOTE = re.compile(r"^(?: ?>){3,}+", re.MULTILINE)
# Outlook quotes the message that it answers by putting it below a header, with no `>`.
_QUOTED_MAIL = re.compile(
    r"^(?:-{2,9} ?(?:Original|Forwarded) Message ?-{2,}|\**+From:.*+\n\**+(?:Sent|Date):)",
    re.MULTILINE | re.IGNORECASE,
)


class _TooIntricate(Exception):
    pass


def prose_lines(text: str, last: int) -> set[int] | None:
    """Line numbers from 0, at least up to `last`. None if it would take too long to tell."""
    lines = _DEEP_QUOTE.sub(">>", text).split("\n")
    # What follows a blank line cannot change what went before it.
    end = next((number for number in range(last, len(lines)) if not lines[number].strip(" \t")), len(lines))
    if end > MAX_LINES:
        return None
    source = "\n".join(lines[:end])
    try:
        blocks = _markdown().parse(source, {"steps": 0})
    except _TooIntricate:
        return None
    scanner = _Scanner()
    found: set[int] = set()
    quoted = 0
    for block in blocks:
        if block.type in ("blockquote_open", "blockquote_close"):
            quoted += block.nesting
        elif block.type in ("inline", "html_block") and block.map and not quoted:
            # Not the token's content, which has lost any leading lines of non-breaking spaces.
            content = "\n".join(lines[block.map[0] : block.map[1]])
            found.update(block.map[0] + line for line in scanner.visible(content, block.type == "inline"))
    headers = (source.count("\n", 0, header.start()) for header in _QUOTED_MAIL.finditer(source))
    mail = next((line for line in headers if line in found), end)
    return {line for line in found if line < mail}


@cache
def _markdown() -> MarkdownIt:
    parser = MarkdownIt("commonmark").disable(["inline", "text_join"])
    interrupts = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before("code", "budget", _spend_step, {"alt": interrupts})
    return parser


def _spend_step(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    # Each level of nesting reads the line again, a character at a time.
    state.env["steps"] += 1 + state.level // 4 + (state.eMarks[start] - state.bMarks[start]) // 100
    if state.env["steps"] > MAX_STEPS or state.level >= _MAX_DEPTH:
        raise _TooIntricate
    return False


class _Scanner:
    """Follows code spans and HTML through the blocks. The parser's inline tokens carry no line numbers."""

    def __init__(self) -> None:
        self.open_tags: Counter[str] = Counter()
        self.in_comment = False

    def visible(self, text: str, markdown: bool) -> Iterator[int]:
        breaks = [match.start() for match in re.finditer("\n", text)]
        ticks: dict[int, list[int]] = defaultdict(list)
        for run in re.finditer("`+", text):
            ticks[len(run[0])].append(run.end())
        last_close = text.rfind("-->")

        position = 0
        if self.in_comment:
            position = self._leave_comment(text, 0)
        elif not self.open_tags.total():
            yield 0
        while match := _MARKUP.search(text, position):
            position = match.end()
            if match[0] == "\n" and not self.open_tags.total():
                yield bisect_right(breaks, match.start())
            elif match[0] == "<!--" and (not markdown or last_close > match.start()):
                position = self._leave_comment(text, position - 2)
            elif match[0][0] == "`" and markdown:
                ends = ticks[len(match[0])]
                closer = bisect_right(ends, position)
                position = ends[closer] if closer < len(ends) else position
            elif match[0][0] == "\\" and not markdown:
                position -= 1  # HTML has no backslash escapes.
            elif match[2]:
                tag = match[2].lower()
                self.open_tags[tag] = max(0, self.open_tags[tag] + (-1 if match[1] else 1))

    def _leave_comment(self, text: str, position: int) -> int:
        end = text.find("-->", position)
        self.in_comment = end < 0
        return len(text) if self.in_comment else end + 3
