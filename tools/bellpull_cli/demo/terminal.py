"""Prints a pull request's events as they happen."""

import re

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Markdown
from rich.panel import Panel
from rich.text import Text

from ..standins.github import Comment, Status
from ..standins.github.accounts import BOT

_STATUS_SYMBOLS = {"success": ("✓", "green"), "pending": ("●", "yellow")}


class _PlainCode(CodeBlock):
    """A code block without the padding and the dark box that Rich puts around it."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = str(self.text).rstrip().splitlines()
        yield Text("\n".join(f"    {line.rstrip()}" for line in lines), "cyan")


class _Markdown(Markdown):
    """Rich's Markdown, with plain code blocks."""

    elements = Markdown.elements | {"fence": _PlainCode, "code_block": _PlainCode}


class Terminal:
    """Prints the demo's steps, comments and statuses."""

    def __init__(self) -> None:
        self._console = Console(highlight=False, markup=False, emoji=False)
        # A log file has no width, and the reply lines should not be broken.
        self._console.width = min(self._console.width, 110) if self._console.is_terminal else 110

    def progress(self, step: str) -> None:
        self._console.print(f"{step} ...", style="dim")

    def heading(self, title: str) -> None:
        self._console.print()
        self._console.rule(Text(title, "bold"), align="left", style="dim")

    def conclude(self, words: str) -> None:
        self._console.print(f"\n{words}", style="bold green")

    def show(self, event: Comment | Status | str) -> None:
        if isinstance(event, str):
            self._console.print(f"  {event}", style="dim")
        elif isinstance(event, Status):
            symbol, colour = _STATUS_SYMBOLS.get(event.state, ("✗", "red"))
            state = (f"{symbol} {event.context}: {event.state}", f"bold {colour}")
            self._console.print(Text.assemble("  ", state, f"  {event.description or ''}"))
        elif event.author == BOT:
            body = _Markdown(_unfolded(event.body))
            self._console.print(Panel(body, title=BOT, title_align="left", border_style="dim"))
        else:
            self._console.print(Text.assemble((f"{event.author}: ", "bold cyan"), (event.body, "bold")))


def _unfolded(body: str) -> str:
    """Returns a comment as Markdown for Rich, which would drop its HTML blocks and join its lines."""
    body = re.sub(r"<summary>(.*?)</summary>", r"\n\n\1\n\n", body)
    body = re.sub(r"<!--.*?-->|</?(details|sub|b)\b[^>]*>", "", body, flags=re.DOTALL)
    return re.sub(r"</?code>", "`", body).replace("\n", "  \n")
