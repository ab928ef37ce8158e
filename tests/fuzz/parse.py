"""Fuzzes the comment parser: `pip install atheris`, then `python -m tests.fuzz.parse -max_total_time=60`."""

import sys

from bellpull.commands.errors import CommandError
from bellpull.commands.flags import FLAG_SETS, Flag
from bellpull.commands.grammar import Grammar
from bellpull.commands.parse import parse
from bellpull.commands.printing import format_command
from bellpull.replies.answers import invalid_command

GRAMMARS = (
    Grammar(),
    Grammar(
        run_flags=(
            *FLAG_SETS["gpu"],
            Flag(name="note", value="text"),
            Flag(name="shards", value="number", choices=("1", "2")),
        ),
        stages=("A", "A-1", "A-2", "B [x]"),
        pipelines=("linux", "docs"),
    ),
)
OPENINGS = ("", "/bot ", "/bot run ", "/bot run --stage-list ", "/bot run --note ", "/bot skip --comment ")
#: What the parser tells apart. Its regular expressions give a fuzzer no coverage to follow.
PIECES = (
    *"\"'“”‘’,=*\\`>-—#aA1 \t\n\r\u00a0\u200b\u200d\u2028\x00\ud800",
    *('" ', ' "', "' ", " '", ", ", "\n\n", "    ", "```", "~~~", "- ", "<!--", "-->", " --x", " -h"),
    *("<details>", "</details>", "\n/bot run", "\n/bot ", "bot ", "run", "rnu", "skip", "kill", "please"),
    *(" --comment ", " --note ", " --gpu-type ", " --stage-list ", " --shards ", " --reuse-test", " --debug"),
    *(" --post-merge", " --post-merg", " --commit " + "a" * 40, "docs", "linux", "A-1", "B [x]"),
    *("\\\n", "\n--post-merge", "\n—comit "),
)


def check(body: str, grammar: Grammar) -> None:
    """All that must hold for any comment."""
    try:
        command = parse(body, grammar)
    except CommandError as error:
        _check_refusal(error, grammar)
        return
    if command:
        assert parse(format_command(command, grammar.prefix), grammar) == command
        command.model_dump_json()


def _check_refusal(error: CommandError, grammar: Grammar) -> None:
    assert error.fix is None or parse(error.fix, grammar)
    assert parse(invalid_command(error), grammar) is None
    invalid_command(error).encode()


def one_input(data: bytes) -> None:
    if len(data) < 2:
        return
    pieces = "".join(PIECES[byte % len(PIECES)] for byte in data[2:])
    text = pieces if data[0] & 6 else data[2:].decode(errors="ignore")
    body = OPENINGS[data[1] % len(OPENINGS)] + text
    try:
        check(body, GRAMMARS[data[0] & 1])
    except Exception as error:
        error.add_note(f"The comment: {body!r}")
        raise


if __name__ == "__main__":
    import atheris

    atheris.instrument_all()
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
