"""`bellpull --version` and `--help`."""

import re

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from bellpull_cli.main import app


def command_lines(command, words=()):
    yield words
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from command_lines(subcommand, (*words, name))


def test_the_version_is_printed():
    result = CliRunner().invoke(app, ["--version"])
    assert result.exit_code == 0
    assert re.fullmatch(r"bellpull \d+\.\d+\.\d+\n", result.output)


@pytest.mark.parametrize("words", list(command_lines(get_command(app))), ids=" ".join)
def test_no_switch_seems_to_take_a_value(words):
    output = CliRunner().invoke(app, [*words, "--help"]).output
    assert re.search(r"--help +Show this message", output)
    assert "bool" not in output
