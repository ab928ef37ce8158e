"""Which entry of the configuration a repository gets."""

import pytest

from bellpull.messages import RepoRef
from bellpull.registry import Registry

REGISTRY = Registry.from_document({"repos": {"Acme/Engine": {}, "acme/pinned": {"id": 7}}})

#: The repository, its other names, and the name of the entry that it gets.
CASES = {
    "by name, in any letter case": (RepoRef(id=1, name="ACME/engine"), [], "acme/engine"),
    "by id, after a rename": (RepoRef(id=7, name="acme/renamed"), [], "acme/pinned"),
    "the id wins over the name": (RepoRef(id=7, name="acme/engine"), [], "acme/pinned"),
    "a pinned name has passed to another repository": (RepoRef(id=8, name="acme/pinned"), [], None),
    "by another name": (RepoRef(id=1, name="acme/motor"), ["acme/gone", "acme/engine"], "acme/engine"),
    "another name is pinned to another id": (RepoRef(id=1, name="acme/motor"), ["acme/pinned"], None),
    "not configured": (RepoRef(id=2, name="other/engine"), [], None),
}


@pytest.mark.parametrize(("repo", "other_names", "expected"), CASES.values(), ids=CASES)
def test_finding_a_repository(repo, other_names, expected):
    assert REGISTRY.find(repo, other_names) is (REGISTRY.named(expected) if expected else None)


def test_other_names_are_not_read_if_the_name_is_enough():
    other_names = iter(["acme/motor"])
    assert REGISTRY.find(RepoRef(id=1, name="acme/engine"), other_names)
    assert list(other_names) == ["acme/motor"]


def test_either_the_id_or_the_name_lets_a_webhook_in():
    assert REGISTRY.may_serve(RepoRef(id=7, name="acme/renamed"))
    assert REGISTRY.may_serve(RepoRef(id=8, name="Acme/Pinned"))
    assert not REGISTRY.may_serve(RepoRef(id=8, name="acme/renamed"))
