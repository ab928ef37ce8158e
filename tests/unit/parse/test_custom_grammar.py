"""A repository's own prefix, flags, stages and pipelines. The expected values are model-labelled."""

from bellpull.commands.flags import FLAG_SETS, Flag
from bellpull.commands.grammar import Command, Grammar
from bellpull.commands.parse import parse
from tests.unit.parse.support import cases, full, partial, refusal, stages

OWN = Grammar(
    prefix="!ci",
    run_flags=(
        *FLAG_SETS["basic"],
        Flag(name="quick", partial=True),
        Flag(name="suite", value="list", choices=("smoke", "nightly"), partial=("smoke",)),
        Flag(name="note", value="text"),
        Flag(name="level", value="text", choices=("low", "high")),
        Flag(name="shards", value="number", partial=("1",)),
        Flag(name="repeat", value="optional-number"),
    ),
    stages=("Lint", "Build Docs", "A10-PyTorch-1", "A10-PyTorch-2", "H100-CPP-[Post-Merge]"),
    pipelines=("linux", "Windows", "docs"),
)


# fmt: off
@cases({
    "its prefix": ("!CI run", full()),
    "not the default prefix": ("/bot run", None),
    "a switch": ("!ci run --quick", partial(quick=True)),
    "a full value": ("!ci run --suite nightly", full(suite=("nightly",))),
    "a partial value": ("!ci run --suite nightly, smoke", partial(suite=("nightly", "smoke"))),
    "a text up to a flag": ("!ci run --note it's Sam's --repeat", full(note="it's Sam's", repeat=True)),
    "a text choice": ("!ci run --level=low", full(level="low")),
    "numbers": ("!ci run --shards 0 --repeat='3'", full(shards=0, repeat=3)),
    "a partial number": ("!ci run --shards 1", partial(shards=1)),
    "known stages": ('!ci run --stage-list Lint, "Build Docs"', stages("Lint", "Build Docs")),
    "wildcards": (
        "!ci run --stage-list A10*, *[Post-Merge], *-*-2", stages("A10*", "*[Post-Merge]", "*-*-2"),
    ),
    "pipelines": ("!ci run WINDOWS, docs linux,docs", full("Windows", "docs", "linux")),
    "a pipeline after a flag": ("!ci run --repeat docs", full("docs", repeat=True)),
    "killing one": ("!ci kill docs", Command(verb="kill", pipelines=("docs",))),
})
def test_a_repository_s_own_commands(case):
    body, command = case
    assert parse(body, OWN) == command


@cases({
    "no prefix": ("ci run docs", "`!ci`", "!ci run docs"),
    "a dropped flag": ("!ci run --gpu-type A10", "no flag `--gpu-type`", None),
    "a number in words": ("!ci run --shards two", "needs a number", None),
    "no number": ("!ci run --shards", "`--shards N`", None),
    "a near choice": ("!ci run --level hihg", "low, high", '!ci run --level "high"'),
    "a stage's case": ("!ci run --stage-list lint", "`Lint`", '!ci run --stage-list "Lint"'),
    "two near stages": (
        "!ci run --extra-stage Lnit, A10-Pytorch-2",
        "no stage `Lnit`", '!ci run --extra-stage "Lint, A10-PyTorch-2"',
    ),
    "the start of several": ("!ci run --stage-list A10", "`A10-PyTorch-2`", '!ci run --stage-list "A10*"'),
    "equally near stages": ("!ci run --stage-list A10-PyTorch-3", "`A10-PyTorch-1` or `A10-PyTorch-2`", None),
    "nearest to one that is listed": ("!ci run --stage-list Lint, Lint2", "`Lint2`", None),
    "a stage like no other": ("!ci run --stage-list lint, zzz", "no stage", None),
    "an idle wildcard": ("!ci run --stage-list A11-PyTorch-1*", "no stage", None),
    "a wildcard whose ends overlap": ("!ci run --stage-list Lin*int", "no stage", None),
    "brackets are no class": ("!ci run --stage-list A10-PyTorch-[12]*", "no stage", None),
    "many wildcards": ("!ci run --stage-list " + ",".join(f"{n}*" for n in range(201)), "at most 200", None),
    "a stage without its flag": ("!ci run Lint", "`--stage-list`", "!ci run --stage-list Lint"),
    "a near pipeline": ("!ci run docs,linxu --quick", "no pipeline `linxu`", "!ci run docs,linux --quick"),
    "no such pipeline": ("!ci run mac", "`linux` or `Windows` or `docs`", None),
    "a pipeline where none goes": ("!ci allow docs", "not a flag", None),
})
def test_mistakes_against_a_repository_s_own_commands(case):
    body, cause, fix = case
    error = refusal(body, OWN)
    assert cause in error.wording("`{}`".format)
    assert error.fix == fix
    assert fix is None or parse(fix, OWN)
# fmt: on
