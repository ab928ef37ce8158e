"""Cuts stored text from Jenkins down to what a repository lets be shown today.

That text was cut down when it was stored, but `details` and `redact` may have become stricter since. A
comment can be deleted then, and a page cannot.
"""

from urllib.parse import unquote

from bellpull.config import Repo
from bellpull.records.build_profile import BuildProfile
from bellpull.records.report import FailedStage, FailedTest, FailureGroup, Label, RetriedBuild
from bellpull.replies.redaction import Redactor


class Disclosure:
    def __init__(self, settings: Repo) -> None:
        self.shows_names = settings.details != "none"
        self._shows_excerpts = settings.details == "excerpts"
        self.text = Redactor((), settings.redact)

    def excerpt(self, text: str | None) -> str | None:
        return self.text(text) if text and self._shows_excerpts else None

    def names(self, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(self.text, names)) if self.shows_names else ()

    def url(self, url: str) -> str:
        """Returns an empty string for an address that holds something to hide, as a cell's axes can."""
        return url if self.text(unquote(url)) == unquote(url) else ""

    def stage(self, stage: FailedStage) -> FailedStage:
        return FailedStage(
            name=self.text(stage.name),
            url=self.url(stage.url),
            log=self.excerpt(stage.log),
            label=self._label(stage.label),
            cause=self.excerpt(stage.cause),
            was_aborted=stage.was_aborted,
        )

    def group(self, group: FailureGroup) -> FailureGroup:
        tests = tuple(map(self._test, group.tests))
        return FailureGroup(message=self.excerpt(group.message), tests=tests, count=group.count)

    def retried_build(self, build: RetriedBuild) -> RetriedBuild:
        failures = (
            failure.replace(
                name=self.text(failure.name) if failure.name and self.shows_names else None,
                label=self._label(failure.label),
            )
            for failure in build.failures
        )
        return build.replace(failures=tuple(failures))

    def profile(self, profile: BuildProfile) -> BuildProfile:
        if not self.shows_names:
            return BuildProfile(saved_seconds=profile.saved_seconds)
        return BuildProfile(
            stages=tuple(stage.replace(name=self.text(stage.name)) for stage in profile.stages),
            more_stages=profile.more_stages,
            reused={self.text(name): seconds for name, seconds in profile.reused.items()},
            saved_seconds=profile.saved_seconds,
            slowest_tests={self.text(name): seconds for name, seconds in profile.slowest_tests.items()},
        )

    def _test(self, test: FailedTest) -> FailedTest:
        return FailedTest(
            name=self.text(test.name),
            stage=test.stage and self.text(test.stage),
            label=self._label(test.label),
            cells=self.names(test.cells),
            more_cells=test.more_cells,
        )

    def _label(self, label: Label | None) -> Label | None:
        if not label:
            return None
        return label.replace(evidence=tuple((caption, self.url(url)) for caption, url in label.evidence))


#: An operator sees all that is stored.
FOR_OPERATORS = Disclosure(Repo())
