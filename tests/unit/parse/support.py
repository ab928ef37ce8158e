"""What the tests of comment parsing share: the default grammar, and shorthand for expected commands."""

import pytest

from bellpull.commands.errors import CommandError
from bellpull.commands.grammar import Command, Grammar
from bellpull.commands.parse import parse

SHA = "c3f70f0a" * 5
DEFAULT = Grammar()


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table.keys())


def full(*pipelines, **options):
    return Command(verb="run", options=options, pipelines=pipelines)


def partial(**options):
    return full(**options).replace(partial=True)


def stages(*names):
    return partial(stage_list=names)


def skip(reason, **options):
    return Command(verb="skip", options={"comment": reason, **options})


def refusal(body, grammar=DEFAULT):
    with pytest.raises(CommandError) as caught:
        parse(body, grammar)
    return caught.value
