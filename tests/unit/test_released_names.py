"""The first release's Python names still work, and say what they are called today."""

import importlib
import pkgutil
import shutil
import subprocess
import sys
from contextlib import nullcontext
from importlib.machinery import PathFinder
from pathlib import Path

import pytest

import bellpull
from bellpull.aliases import ALIASES
from bellpull.records.base import Retry

FORMER_MODULES = [module for module, rows in ALIASES.items() if "*" in rows]
FORMER_NAMES = [(module, name) for module, rows in ALIASES.items() for name in rows if name != "*"]


def name_today(module, name):
    current = ALIASES[module][name]
    if ":" in current:
        return current
    class_name, dot, _ = name.rpartition(".")
    return f"{ALIASES[module].get('*', module)}:{class_name}{dot}{current}"


def test_every_former_name_warns_and_gives_the_object_of_today():
    for module, name in FORMER_NAMES:
        warns = pytest.warns(DeprecationWarning, match=f"{module}:{name} is deprecated")
        is_imported_there_anyway = name in vars(importlib.import_module(module))
        with nullcontext() if is_imported_there_anyway else warns:
            found = pkgutil.resolve_name(f"{module}:{name}")
        assert found == pkgutil.resolve_name(name_today(module, name)), (module, name)


def test_every_former_module_offers_the_names_of_its_successor():
    for module in FORMER_MODULES:
        former, successor = map(importlib.import_module, (module, ALIASES[module]["*"]))
        for name, value in list(vars(successor).items()):
            if getattr(value, "__module__", None) == successor.__name__ and name not in ALIASES[module]:
                with pytest.warns(DeprecationWarning, match=f"now {successor.__name__}:{name}"):
                    assert getattr(former, name) is value


def test_no_file_is_left_at_a_former_path():
    for module in FORMER_MODULES:
        package = importlib.import_module(module.rpartition(".")[0])
        spec = PathFinder.find_spec(module, package.__path__)
        assert spec is None or spec.origin is None, module


def test_a_former_method_is_bound_to_its_instance_and_the_warning_names_the_caller():
    with pytest.warns(DeprecationWarning, match="Value.but is deprecated. Its name is now replace") as caught:
        assert Retry(since=1).but(count=2) == Retry(since=1, count=2)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("module", ["bellpull.runs", "bellpull.runs.step", "bellpull.messages"])
def test_a_name_that_never_existed_is_still_an_error(module):
    assert not hasattr(importlib.import_module(module), "no_such_name")


PROGRAM = """
import bellpull.services
print(bellpull.store.Store.__name__, bellpull.jenkins.shapes.Job().next_build_number)

from bellpull.github import *
from bellpull.http import *
from bellpull.runs import step
from bellpull.runs.line import Line
from bellpull.runs.stopping import *

assert issubclass(Hopeless, Rejected) and issubclass(Unknown, Unavailable) and callable(step.leased)
print(Line(repo_id=1, pipeline="unit").but(pipeline="gpu").key[1], SIGNALS[0])
"""


@pytest.mark.parametrize("zipped", [False, True])
def test_a_program_written_against_the_first_release_runs(zipped, tmp_path):
    source = Path(bellpull.__file__).parent.parent
    path = shutil.make_archive(tmp_path / "core", "zip", source, "bellpull") if zipped else str(source)
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], env={"PYTHONPATH": path}, capture_output=True, text=True
    )
    assert done.stdout == "Store 0\nline/gpu stop\n", done.stderr
    assert "bellpull.runs.line:Line is deprecated" in done.stderr
