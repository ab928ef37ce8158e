"""The stages of the simulated Jenkinsfile, and what a build's parameters ask of them."""

import json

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


class Order:
    """A build's parameters, as the Jenkinsfile reads them."""

    def __init__(self, parameters):
        self.parameters = parameters
        self.options = json.loads(parameters["BOT_OPTIONS"])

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
        return given["BOT_SHA"], given["BOT_BASE_REF"], given.get("TOOLCHAIN", "gcc"), flags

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
