"""Words a stored report as Markdown. The first few failures are shown, and the rest are folded."""

from bellpull.records.report import FailedStage, FailedTest, FailureGroup, Gap, Label, Report, RetriedBuild
from bellpull.replies.markup import block, code, counted, folded, link, paragraphs

_SHOWN_STAGES = 5
_SHOWN_GROUPS = 3
_SHOWN_TESTS = 3
LABEL_WORDS = {
    "infrastructure": "infrastructure",
    "flaky": "flaky",
    "elsewhere": "also failing elsewhere",
    "new": "new here",
}
_GRAPH_VIEW_WOULD_HELP = (
    "*The stages that passed are not reused: Stage View shows a stage as passed even if one inside it failed."
    " The Pipeline Graph View plugin would tell them apart.*"
)
_GAPS: dict[Gap, str] = {
    "stages": "the stages could not be read",
    "tests": "the test report could not be read",
    "tests-cut": "the test report was too large to read to its end",
    "logs": "a log could not be read",
    "children": "the child builds could not be read",
}


def details(report: Report | None, room: int) -> str:
    """Returns the failed stages, tests and logs in at most `room` bytes.

    Only whole parts are left out, so that the Markdown stays valid, and the text says how many.
    """
    if report is None:
        return "*The build's stages and tests could not be read.*"
    stage_limit, group_limit = len(report.failed_stages), len(report.groups)
    while True:
        text = _details(report, stage_limit, group_limit)
        if len(text.encode()) <= room:
            return text
        if stage_limit == 0 and group_limit == 0:
            return "*Left out: the details, for lack of room.*"
        stage_limit, group_limit = stage_limit * 3 // 4, group_limit * 3 // 4


def retried_tests(report: Report) -> str | None:
    """Returns the list of the tests that passed on a retry, or None if there are none."""
    if not report.retried_tests:
        return None
    names = "\n".join(f"- {code(name)}" for name in report.retried_tests)
    title = f"{counted(len(report.retried_tests), 'test')} passed on retry"
    return f"**{title}**\n{names}" if len(report.retried_tests) <= _SHOWN_TESTS else folded(title, names)


def retried_failures(build: RetriedBuild) -> str:
    """Returns what failed in a build that was retried, with the evidence that earned it the retry."""
    failures = [
        f"{code(failure.name) if failure.name else 'a failure'}{_label(failure.label)}"
        for failure in build.failures
    ]
    if build.more_failures:
        failures.append(f"and {build.more_failures:,} more")
    return "; ".join(failures)


def _details(report: Report, stage_limit: int, group_limit: int) -> str:
    stages, groups = report.failed_stages[:stage_limit], report.groups[:group_limit]
    failed = [stage for stage in stages if not stage.was_aborted]
    aborted = [stage for stage in stages if stage.was_aborted]
    return paragraphs(
        block(report.cause) if report.cause else None,
        _stage_list("Failed stages", failed, report.cause),
        _stopped_stages(report),
        _failed_tests(groups),
        _stage_list("Aborted while running", aborted, report.cause),
        *map(_stage_log, stages),
        _console_log(report.console),
        _left_out(report, len(failed), sum(len(group.tests) for group in groups)),
        _GRAPH_VIEW_WOULD_HELP if report.lacks_graph_view else None,
    )


def _stage_list(title: str, stages: list[FailedStage], shown_cause: str | None) -> str | None:
    if not stages:
        return None
    lines = [_stage(stage, shown_cause) for stage in stages]
    shown, rest = lines[:_SHOWN_STAGES], lines[_SHOWN_STAGES:]
    return paragraphs(
        "\n".join([f"**{title}**", *shown]),
        folded(counted(len(rest), "more stage"), "\n".join(rest)) if rest else None,
    )


def _stage(stage: FailedStage, shown_cause: str | None) -> str:
    line = f"- {link(code(stage.name), stage.url)}{_label(stage.label)}"
    return f"{line}: {code(stage.cause)}" if stage.cause and stage.cause != shown_cause else line


def _stopped_stages(report: Report) -> str | None:
    names = [code(name) for name in report.stopped_stages]
    if more := report.stopped_stage_count - len(names):
        names.append(f"and {more:,} more")
    return f"Jenkins then stopped {', '.join(names)}." if names else None


def _failed_tests(groups: tuple[FailureGroup, ...]) -> str | None:
    if not groups:
        return None
    shown, rest = groups[:_SHOWN_GROUPS], groups[_SHOWN_GROUPS:]
    parts = ["**Failed tests**", *map(_group, shown)]
    if rest:
        summary = counted(sum(group.count for group in rest), "more test")
        parts.append(folded(summary, paragraphs(*map(_group, rest))))
    return paragraphs(*parts)


def _group(group: FailureGroup) -> str:
    lines = [_test(test) for test in group.tests]
    shown, rest = lines[:_SHOWN_TESTS], lines[_SHOWN_TESTS:]
    if unlisted := group.count - len(lines):
        ending = " with this message" if group.message else ""
        last_list = rest or shown
        last_list.append(f"- and {unlisted:,} more{ending}")
    return paragraphs(
        "\n".join(shown),
        block(group.message) if group.message else None,
        folded(f"{group.count - _SHOWN_TESTS:,} more like these", "\n".join(rest)) if rest else None,
    )


def _test(test: FailedTest) -> str:
    places = ", ".join(code(place) for place in test.cells or [test.stage] if place)
    if test.more_cells:
        places += f" and {counted(test.more_cells, 'more cell')}"
    where = f" in {places}" if places else ""
    return f"- {code(test.name)}{where}{_label(test.label)}"


def _label(label: Label | None) -> str:
    if not label:
        return ""
    evidence = ", ".join(link(caption, url) for caption, url in label.evidence)
    return f" · *{LABEL_WORDS[label.kind]}*" + (f" ({evidence})" if evidence else "")


def _stage_log(stage: FailedStage) -> str | None:
    if not stage.log:
        return None
    # The name goes inside the fold: a summary is HTML, where code spans do not protect it.
    return folded("From a stage's log", paragraphs(code(stage.name), block(stage.log)))


def _console_log(console: FailedStage | None) -> str | None:
    if not console:
        return None
    heading = link("Console", console.url)
    return paragraphs(
        f"- {heading}{_label(console.label)}" if console.label else None,
        folded("From the console log", paragraphs(heading, block(console.log))) if console.log else None,
    )


def _left_out(report: Report, listed_stages: int, listed_tests: int) -> str | None:
    missing = what_is_left_out(report, listed_stages, listed_tests)
    return f"*Left out: {'; '.join(missing)}.*" if missing else None


def what_is_left_out(report: Report, listed_stages: int, listed_tests: int) -> list[str]:
    """Returns plain words for the failures that are not listed, and for what could not be read."""
    missing = []
    if report.failed_stage_count > listed_stages:
        missing.append(counted(report.failed_stage_count - listed_stages, "failed stage"))
    if report.failed_test_count > listed_tests:
        missing.append(counted(report.failed_test_count - listed_tests, "failed test"))
    return missing + [_gap(report, gap) for gap in report.gaps]


def _gap(report: Report, gap: Gap) -> str:
    if gap == "children" and report.children_left_out:
        return f"{counted(report.children_left_out, 'child build')} that could not be read in full"
    return _GAPS[gap]
