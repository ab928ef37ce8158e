"""Which lines of a comment begin in prose, rather than in code, a quote or hidden HTML."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

from bellpull.commands.errors import CommandError

#: Bounds the Markdown parser's work. A block or a line of prose costs a step or two; a fenced log costs one.
MAX_STEPS = 4000
_HIDING = "details|pre|code|blockquote|script|style|textarea"
_MARKUP = re.compile(rf"\n|\\[^\n]|`+|<!--|<(/?)({_HIDING})(?=[\s>/]|$)", re.IGNORECASE)
# One level of quoting hides as much as many, and each level costs the parser a pass over the text.
_DEEP_QUOTE = re.compile(r"^(?: ?>){3,}", re.MULTILINE)


def prose_lines(text: str) -> set[int]:
    """Line numbers, from 0."""
    blocks = _markdown().parse(_DEEP_QUOTE.sub(">>", text), {"steps": 0})
    scanner = _Scanner()
    found: set[int] = set()
    quoted = 0
    for block in blocks:
        if block.type in ("blockquote_open", "blockquote_close"):
            quoted += block.nesting
        elif block.type in ("inline", "html_block") and block.map and not quoted:
            lines = scanner.visible(block.content, markdown=block.type == "inline")
            found.update(block.map[0] + line for line in lines)
    return found


@cache
def _markdown() -> MarkdownIt:
    parser = MarkdownIt("commonmark").disable(["inline", "text_join"])
    interrupts = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before("code", "budget", _spend_step, {"alt": interrupts})
    return parser


def _spend_step(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    state.env["steps"] += 1
    if state.env["steps"] > MAX_STEPS:
        raise CommandError("This comment is too intricate to read. Put the command in a comment of its own.")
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
            elif match[2]:
                tag = match[2].lower()
                self.open_tags[tag] = max(0, self.open_tags[tag] + (-1 if match[1] else 1))

    def _leave_comment(self, text: str, position: int) -> int:
        end = text.find("-->", position)
        self.in_comment = end < 0
        return len(text) if self.in_comment else end + 3
