"""Which commits a build's checkouts prove that it tested."""

import pytest

from bellpull.rules.checkouts import Checkout, Wanted, merges_to_look_up
from bellpull.rules.checkouts import tested_commits as proven_commits

WANTED = Wanted("head", ("acme/engine", "https://github.com/dana/motor.git"), pull=12)
OWN, LIBRARY = "https://github.com/acme/engine.git", "https://github.com/acme/pipelines.git"
MIRROR = "https://git.example.com/cache/17"
PARENTS = {
    "merge": ["base", "head"],
    "stale": ["base", "old"],
    "reversed": ["head", "base"],
    "child": ["head"],
}


def at(url, commit, ref="origin/main"):
    return Checkout((url,), commit, (ref,))


CASES = {
    "the repository": ([at(OWN, "head")], ("head",)),
    "over SSH, in other letters": ([at("git@github.com:Acme/Engine.git/", "head")], ("head",)),
    "a mirror of the same name": ([at(OWN, "base"), at("cache:engine", "head")], ("base", "head")),
    "a renamed fork": ([at("https://github.com/dana/motor", "head")], ("head",)),
    "an address from a parameter": ([at("https://github.com/${BOT_REPO}.git", "old")], ("old",)),
    "a library alone": ([at(LIBRARY, "other")], ()),
    "a pinned library alone": ([at(LIBRARY, "other", "detached")], ()),
    "a library that has the commit": ([at(LIBRARY, "head")], ()),
    "a library does not outvote": ([at(LIBRARY, "head"), at(OWN, "base")], ("base",)),
    "the Jenkinsfile from the base, and the code from another mirror": (
        [at(OWN, "base"), at(MIRROR, "head", "detached")],
        ("base", "head"),
    ),
    "another mirror, asked for the commit": ([at(MIRROR, "head", "detached")], ("head",)),
    "another mirror, asked for the merge": ([at(MIRROR, "merge", "origin/pr/12/merge")], ("head",)),
    "GitHub's merge": ([at(OWN, "merge", "refs/pull/12/merge")], ("head",)),
    "GitHub's merge, as fetched": ([at(OWN, "merge", "refs/remotes/origin/pr/12/merge")], ("head",)),
    "the merge of an earlier head": ([at(OWN, "stale", "origin/pr/12/merge")], ("old",)),
    "the merge of another pull request": ([at(OWN, "merge", "origin/pr/112/merge")], ("merge",)),
    "a merge on some branch": ([at(OWN, "merge")], ("merge",)),
    "the head as first parent": ([at(OWN, "reversed", "origin/pr/12/merge")], ("base",)),
    "the head as only parent": ([at(OWN, "child", "origin/pr/12/merge")], ("child",)),
    "a merge that GitHub lacks": ([at(OWN, "unknown", "origin/pr/12/merge")], ("unknown",)),
}


@pytest.mark.parametrize(("checkouts", "expected"), CASES.values(), ids=CASES)
def test_the_commits_that_were_tested(checkouts, expected):
    parents = {sha: PARENTS.get(sha, []) for sha in merges_to_look_up(checkouts, WANTED)}
    assert proven_commits(checkouts, WANTED, parents) == expected


def test_github_is_not_asked_when_the_head_itself_was_checked_out():
    assert merges_to_look_up([at(OWN, "merge", "origin/pr/12/merge"), at(OWN, "head")], WANTED) == set()
