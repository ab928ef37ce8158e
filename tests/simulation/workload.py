"""The stages of the simulated Jenkinsfile, and what a build's parameters ask of them."""

import json
import re

TOP = ("Build", "Test", "Package")
INSIDE = {
    "Test": ("Unit", "Integration", "Nightly", "GPU"),
    "Unit": ("pytest", "doctest"),
    "GPU": ("A10", "H100"),
}
#: The children of the other parents run in parallel.
SEQUENTIAL = ("Unit",)
#: It runs only when a flag names it.
EXTRA = "Nightly"


def leaves_of(names):
    """The stages that do the work of these stages, in order."""
    return [leaf for name in names for leaf in (leaves_of(INSIDE[name]) if name in INSIDE else [name])]


LEAVES = leaves_of(TOP)
#: The flags that change what a build does, as `BOT_OPTIONS` names them.
_FLAGS = (
    "skip_test",
    "stage_list",
    "debug",
    "post_merge",
    "extra_stage",
    "disable_fail_fast",
    "only_multi_gpu_test",
)


def flags_in(command):
    """What a build must be told of a command's flags."""
    given = {name.replace("-", "_"): value for name, value in re.findall(r"--(\S+)(?: (\w+))?", command)}
    return {name: value or True for name, value in given.items() if name in _FLAGS}


def job_name(build):
    """The job that the configuration names, which for a branch's job is its project."""
    return getattr(build.job, "project", build.job).name


def pull_number(build):
    if not hasattr(build.job, "project"):
        return int(build.parameters["BOT_PR"])
    return build.job.pull and build.job.pull.number


class Order:
    """A build's parameters, as the Jenkinsfile reads them."""

    def __init__(self, parameters):
        self.parameters = parameters
        self.options = json.loads(parameters.get("BOT_OPTIONS") or "{}")

    @classmethod
    def of(cls, build):
        """A multibranch build tests the head and base that Jenkins found, whatever it was told."""
        if not hasattr(build.job, "project"):
            return cls(build.parameters)
        if not build.job.pull:
            base = build.job.head_name.split("/")[1] if "/" in build.job.head_name else None
        else:
            base = build.scm_revision and build.scm_revision.base
        return cls(build.parameters | {"BOT_SHA": build.head, "BOT_BASE_REF": base})

    @property
    def flags(self):
        return {name: value for name, value in self.options.items() if name in _FLAGS}

    def _names(self, key):
        return [name for name in self.options.get(key, "").split(",") if name]

    @property
    def is_full(self):
        return not {"skip_test", "stage_list", "debug", "only_multi_gpu_test"} & self.options.keys()

    @property
    def shares_results(self):
        return not {"skip_test", "debug"} & self.options.keys()

    @property
    def variant(self):
        """All that decides what a stage does. A pass says nothing about any other variant."""
        flags = tuple(flag for flag in ("post_merge", "skip_test", "debug") if flag in self.options)
        given = self.parameters
        return given["BOT_SHA"], given["BOT_BASE_REF"], given.get("TOOLCHAIN") or "gcc", flags

    @property
    def wanted(self):
        """The leaves that the build must account for."""
        if "skip_test" in self.options:
            return set(leaves_of(["Build", "Package"]))
        selected = self._names("stage_list")
        leaves = set(leaves_of(selected or TOP))
        if EXTRA not in selected:
            leaves.discard(EXTRA)
        return leaves | set(self._names("extra_stage"))

    @property
    def reused_stages(self):
        return self._names("reuse_stage_list")

    @property
    def taken_on_trust(self):
        """The wanted leaves that do not run, because they or their parents are listed as reused."""
        return self.wanted & set(leaves_of(self.reused_stages))

    @property
    def to_run(self):
        return self.wanted - self.taken_on_trust
