"""The settings for a project with many jobs: `when`, `labels`, shared contexts, pools and aliases."""

from tests.unit.test_config import REPO, SERVER, cases, complaint, engine

TWO = SERVER + REPO + 'pipelines.unit.job = "u"\npipelines.api.job = "a"\n'


def sharing(first, second):
    return f'{TWO}context = "check"\npipelines.unit.branches = {first}\npipelines.api.branches = {second}'


@cases({
    "asked": ('when = "asked"', True),
    "named": ('when = "named"', False),
    "labelled": ('labels = ["ui"]', False),
    "named and required": ('when = "named"\nrequired = true', True),
})  # fmt: skip
def test_whether_a_pipeline_is_required_by_default(case):
    settings, is_required = case
    assert engine(TWO + settings).pipelines["unit"].required is is_required


@cases({
    "two names": (["main"], ["stable"]),
    "a name and the rest": (["main"], ["!main"]),
    "two families": (["main", "feature/"], ["{v1,v2}.*"]),
})  # fmt: skip
def test_pipelines_for_disjoint_branches_share_a_context(case):
    assert {pipeline.context for pipeline in engine(sharing(*case)).pipelines.values()} == {"check"}


@cases({
    "every branch": (sharing(["main"], []), "Give each its own, or branches of its own"),
    "a name in a family": (sharing(["release/*"], ["release/{1,2}"]), "such as release/1"),
    "two families": (sharing(["release-*"], ["*-lts"]), "such as release-x-lts"),
    "two exclusions": (sharing(["!main"], ["!stable"]), "both apply"),
    "no such pool": (TWO + 'pool = "gpus"', "pool: must name a table under [pools]: there is none yet"),
    "a pool without a size": ("[pools.gpus]\n" + TWO, "pools.gpus.max_concurrent: is missing"),
    "a pool's misspelt key": ("pools.gpus.max_concurent = 1\n" + TWO, "The nearest is max_concurrent"),
    "named, with no name": (f'{SERVER}{REPO}job = "a"\nwhen = "named"', "the pipeline has no name"),
    "values for a command": (TWO + 'access.run.values = ["a"]', "access rule of a flag"),
    "values for a switch": (TWO + 'flags.debug.access.values = ["a"]', "a switch has no values"),
    "values and no rule": (TWO + 'flags.gpu-type.access.values = ["a"]', "guards nothing"),
    "no such choice": (TWO + 'flags.test-backend.access = { values = ["a"], role = "admin" }', "none of"),
})  # fmt: skip
def test_mistakes(case):
    text, advice = case
    assert advice in complaint(text)


@cases({
    "the same but for case": ('"test it" = "run", "Test  it." = "kill"', 'both it and "test it"'),
    "crossing placeholders": ('"go {a} api" = "run {a}", "go unit {b}" = "run {b}"', "is ambiguous"),
    "a real command": ('"/bot run" = "kill"', "read as a command of /bot"),
    "any real command": ('"/bot {what}" = "run {what}"', "read as a command of /bot"),
    "an empty phrase": ('" " = "run"', "begins with a fixed word"),
    "any first word": ('"{a} please" = "run {a}"', "begins with a fixed word"),
    "half a word": ('"test jdk{v}" = "run"', "malformed placeholder"),
    "a word that is dropped": ('"test {a}" = "run"', "does not use {a}"),
    "a word that is never given": ('"test" = "run {a}"', "uses {a}"),
    "the prefix": ('"test" = "/bot run"', "without /bot"),
    "any command": ('"do {a}" = "{a}"', "must be one command"),
    "no such pipeline": ('"test" = "run untit"', "There is no pipeline `untit`"),
    "no such flag": ('"test {a}" = "run --os {a}"', "There is no flag `--os`"),
})  # fmt: skip
def test_mistakes_in_aliases(case):
    aliases, advice = case
    assert advice in complaint(f"{TWO}aliases = {{ {aliases} }}")


def test_a_word_may_stand_for_a_name_a_choice_or_a_number():
    command = "run {name} --test-backend {backend} --reuse-test={n}"
    assert engine(f'{TWO}aliases."go {{name}} {{backend}} {{n}}" = "{command}"').aliases
