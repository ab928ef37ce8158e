"""What failed, and whose fault it seems to be: short on top, the rest folded."""

from bellpull.records.report import FailedStage, FailedTest, FailureGroup, Gap, Label, Report
from bellpull.replies.markup import block, code, counted, folded, link, paragraphs

_SHOWN_STAGES = 5
_SHOWN_GROUPS = 3
_SHOWN_TESTS = 3
_LABELS = {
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
    """At most `room` bytes. Whole parts are left out, so the Markdown stays valid, and it says how much."""
    if report is None:
        return "*The build's stages and tests could not be read.*"
    stages, groups = len(report.failed_stages), len(report.groups)
    while True:
        text = _details(report, stages, groups)
        if len(text.encode()) <= room or not (stages or groups):
            return text if len(text.encode()) <= room else "*Left out: the details, for lack of room.*"
        stages, groups = stages * 3 // 4, groups * 3 // 4


def retried_tests(report: Report) -> str | None:
    if not report.retried_tests:
        return None
    names = "\n".join(f"- {code(name)}" for name in report.retried_tests)
    title = f"{counted(len(report.retried_tests), 'test')} passed on retry"
    return f"**{title}**\n{names}" if len(report.retried_tests) <= _SHOWN_TESTS else folded(title, names)


def _details(report: Report, stage_limit: int, group_limit: int) -> str:
    stages, groups = report.failed_stages[:stage_limit], report.groups[:group_limit]
    lines = [f"- {link(code(stage.name), stage.url)}{_label(stage.label)}" for stage in stages]
    more_stages, more_groups = lines[_SHOWN_STAGES:], groups[_SHOWN_GROUPS:]
    logs = [stage for stage in (*stages, report.console) if stage and stage.log]
    return paragraphs(
        "**Failed stages**\n" + "\n".join(lines[:_SHOWN_STAGES]) if lines else None,
        folded(f"{counted(len(more_stages), 'more stage')}", "\n".join(more_stages)) if more_stages else None,
        "**Failed tests**" if groups else None,
        *map(_group, groups[:_SHOWN_GROUPS]),
        folded(
            counted(sum(one.count for one in more_groups), "more test"), paragraphs(*map(_group, more_groups))
        )
        if more_groups
        else None,
        *(_log(stage, stage is report.console) for stage in logs),
        _left_out(report, len(stages), sum(len(group.tests) for group in groups)),
        _GRAPH_VIEW_WOULD_HELP if report.lacks_graph_view else None,
    )


def _group(group: FailureGroup) -> str:
    lines = [_test(test) for test in group.tests]
    shown, rest = lines[:_SHOWN_TESTS], lines[_SHOWN_TESTS:]
    if unlisted := group.count - len(lines):
        (rest or shown).append(f"- and {unlisted:,} more" + " with this message" * bool(group.message))
    return paragraphs(
        "\n".join(shown),
        block(group.message) if group.message else None,
        folded(f"{group.count - _SHOWN_TESTS:,} more like these", "\n".join(rest)) if rest else None,
    )


def _test(test: FailedTest) -> str:
    return f"- {code(test.name)}{f' in {code(test.stage)}' if test.stage else ''}{_label(test.label)}"


def _label(label: Label | None) -> str:
    if not label:
        return ""
    evidence = ", ".join(link(caption, url) for caption, url in label.evidence)
    return f" · *{_LABELS[label.kind]}*" + (f" ({evidence})" if evidence else "")


def _log(stage: FailedStage, console: bool) -> str:
    # The name goes inside the fold: a summary is HTML, where code spans do not protect it.
    if console:
        heading = link("Console", stage.url) + _label(stage.label)
        return folded("End of the log", paragraphs(heading, block(stage.log or "")))
    return folded("End of a failed stage's log", paragraphs(code(stage.name), block(stage.log or "")))


def _left_out(report: Report, stages: int, tests: int) -> str | None:
    missing = []
    if report.failed_stage_count > stages:
        missing.append(counted(report.failed_stage_count - stages, "failed stage"))
    if report.failed_test_count > tests:
        missing.append(counted(report.failed_test_count - tests, "failed test"))
    missing += [_GAPS[gap] for gap in report.gaps]
    return f"*Left out: {'; '.join(missing)}.*" if missing else None
