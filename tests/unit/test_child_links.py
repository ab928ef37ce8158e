"""How links, matrix records and entries of `child_jobs` are read."""

import tomllib

import pytest

from bellpull.config import from_document
from bellpull.config_file import ConfigError
from bellpull.jenkins.api import job_path
from bellpull.jenkins.links import Link, LinkedBuild, link_to

LINKS = {
    "a relative address": ("job/a/job/b/7/", Link("a/b", 7)),
    "another host and a context path": ("https://job/ci/job/a/7/", Link("a", 7)),
    "a job": ("/job/a%20b/", Link("a b")),
    "a job named by a number": ("job/a/job/7/", Link("a/7")),
    "a job named job": ("job/job/job/job/7", Link("job/job", 7)),
    "a branch's job": ("job/a/job/x%252Fy/7/", Link("a/x%2Fy", 7)),
    "a cell": ("job/a/os=linux,cc=gcc/7/", Link("a//os=linux,cc=gcc", 7)),
    "a job that is named like a cell": ("job/a/job/os=linux/7/", Link("a/os=linux", 7)),
    "a way up": ("job/a/job/%2E%2E/7/", None),
    "a hidden slash": ("job/a%2Fb/7/", None),
    "another server's name": ("job/farm:a/7/", None),
    "another page": ("job/a/7/doDelete", None),
    "nothing": ("", None),
}


@pytest.mark.parametrize(("url", "link"), LINKS.values(), ids=LINKS)
def test_a_link_gives_only_a_job_and_a_number(url, link):
    assert link_to(url) == link


def test_a_cell_s_page_has_no_job_before_its_axes():
    assert job_path("a/b//os=mac os,cc=a/b") == "/job/a/job/b/os=mac%20os,cc=a%2Fb"


def test_a_matrix_with_a_sparse_record_still_has_only_its_own_cells():
    runs = [
        {"number": number, "result": "FAILURE", "url": f"https://ci.example.com/job/m/nodes={node}/{number}/"}
        for node, number in (("old", 8), ("new", 9))
    ]
    cells = LinkedBuild.model_validate({"runs": [*runs, None]}).cells(9)
    assert {axes: cell.final_result for axes, cell in cells.items()} == {"nodes=new": "FAILURE"}


def child_jobs(entry):
    config = from_document(
        tomllib.loads(f"""
            jenkins.main.url = "https://ci.example.com"
            jenkins.farm.url = "https://farm.example.com"
            [repos."acme/engine"]
            job = "https://ci.example.com/job/top"
            child_jobs = ["{entry}"]""")
    )
    return config.repos["acme/engine"].pipelines["default"].child_jobs


@pytest.mark.parametrize(
    ("entry", "stored"),
    [
        ("a/{base}/test-*", "a/{base}/test-*"),
        ("main:a/b?", "a/b?"),
        ("farm:a » b", "farm:a/b"),
        ("https://ci.example.com/job/a/job/*/", "a/*"),
        ("https://farm.example.com/job/a/job/b/12/console", "farm:a/b"),
    ],
)
def test_an_entry_of_child_jobs_names_its_server_only_if_that_is_another(entry, stored):
    assert child_jobs(entry) == (stored,)


@pytest.mark.parametrize(
    ("entry", "advice"),
    [
        ("fram:a", "names the server fram"),
        ("https://other.example.com/job/a", "is not on any server"),
        ("a/**", "one \\* for each folder"),
        ("a/[xy]", "not a name that Jenkins allows"),
        ("farm:", "not a name that Jenkins allows"),
    ],
)
def test_a_wrong_entry_of_child_jobs_is_explained(entry, advice):
    with pytest.raises(ConfigError, match=advice):
        child_jobs(entry)
