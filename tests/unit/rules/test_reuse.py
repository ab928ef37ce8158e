"""Reuse: which runs share their passes, how passes add up, and what a run is offered."""

from dataclasses import dataclass, field
from types import SimpleNamespace
from unittest.mock import Mock

from bellpull.commands.flags import BUILT_IN_FLAGS, Flag
from bellpull.config import Repo
from bellpull.engine.reuse import reuse_for, still_offered
from bellpull.records.observations import Stage
from bellpull.records.report import Report
from bellpull.records.run import Reuse, Run
from bellpull.records.stage_results import StageResults, reusable_names
from bellpull.rules.proven_stages import passed_by_name, unreached_names
from bellpull.rules.reuse import abridged, reuse_scope

from .tables import (
    BUILDING,
    COLLECTING,
    DAY,
    ENDED,
    HOUR,
    JOB,
    KILL,
    NOW,
    OTHER_SHA,
    QUEUED,
    SHA,
    WAITING,
    build,
    cases,
    request,
    signalled,
    with_plan,
)

FLAGS = BUILT_IN_FLAGS | {"os": Flag(name="os", value="list"), "urgent": Flag(name="urgent", priority=True)}


def scope(options, template="{sha}"):
    return reuse_scope([(FLAGS[name], value) for name, value in options.items()], {"COMMIT": template})


@cases({
    "a flag that picks stages": (scope({"stage-list": ("A",)}), scope({}), True),
    "a flag that adds stages": (scope({"extra-stage": ("A",)}), scope({}), True),
    "a flag that changes nothing in a stage": (scope({"disable-fail-fast": True}), scope({}), True),
    "a priority flag": (scope({"urgent": True}), scope({}), True),
    "a flag about reuse itself": (scope({"disable-reuse-test": True}), scope({}), True),
    "a partial flag, so that its failures count": (scope({"skip-test": True}), scope({}), True),
    "a list in another order": (scope({"os": ("a", "b")}), scope({"os": ("b", "a")}), True),
    "a flag that changes the stages": (scope({"post-merge": True}), scope({}), False),
    "another value": (scope({"os": ("a",)}), scope({"os": ("b",)}), False),
    "another template": (scope({}, template="{head_ref}"), scope({}), False),
})  # fmt: skip
def test_whether_two_runs_share_a_scope(case):
    first, second, shared = case
    assert (first == second) is shared


@cases({
    "passed": (["passed"], {"A": True}),
    "failed": (["failed"], {"A": False}),
    "unstable": (["unstable"], {"A": False}),
    "skipped": (["skipped"], {}),
    "passed twice": (["passed", "passed"], {"A": True}),
    "passed and failed": (["passed", "failed"], {"A": False}),
    "passed and skipped": (["passed", "skipped"], {"A": False}),
})  # fmt: skip
def test_whether_a_name_passed(case):
    states, expected = case
    assert passed_by_name(Stage(id="1", name="A", state=state) for state in states) == expected


@cases({
    "what a like branch went on to": ({"Build"}, {"Test"}),
    "nothing, if it got as far": ({"Build", "Test"}, set()),
    "anything, if it reached no stage": (set(), {"Build", "Test", "Lint"}),
})  # fmt: skip
def test_a_branch_that_ended_early_may_have_missed(case):
    reached, missed = case
    assert unreached_names(reached, [{"Build", "Test"}, {"Lint"}]) == missed


@cases({
    "plain names": (["A", "B [x]"], ".*", ("A", "B [x]")),
    "names that a pipeline would misread": (["A,B", "A*", " A", "A\nB", ""], ".*", ()),
    "the pattern must match the whole name": (["Test", "Test all"], "Test", ("Test",)),
    "names beyond 40 kB": (["A" * 30_000, "B" * 10_000, "C"], ".*", ("A" * 30_000,)),
})  # fmt: skip
def test_which_names_can_be_reused(case):
    names, pattern, expected = case
    assert reusable_names(names, pattern) == expected


def test_an_abridged_offer_still_counts_every_stage():
    short = abridged(Reuse(build=3, stages=("A", "B", "C")), most_bytes=8)
    assert (short.stages, short.stage_count) == (("A", "B"), 3)


#: Build 3 passed A and B an hour ago, and B may hold other stages.
RESULTS = StageResults.of(request(), WAITING).replace(
    rank=(5, 5), build=3, run_id="third", passed=("A", "B"), enclosing=("B",), since=NOW - HOUR
)
BUILD_4 = {"rank": (6, 6), "build": 4, "run_id": "fourth"}


def after_build_4(stages, order=6, enclosing=()):
    return RESULTS.with_build((order, order), 4, stages, ".*", "fourth", enclosing, since=NOW)


@cases({
    "passes add up, and are as old as the oldest": (
        after_build_4({"C": True}, enclosing={"C"}),
        BUILD_4 | {"passed": ("A", "B", "C"), "enclosing": ("B", "C")},
    ),
    "a newer failure takes a pass back": (
        after_build_4({"B": False}), BUILD_4 | {"passed": ("A",), "enclosing": ()}
    ),
    "passing them all again renews them": (after_build_4({"A": True, "B": True}), BUILD_4 | {"since": NOW}),
    "an older run adds no pass": (after_build_4({"C": True}, order=4), {}),
    "but its failure counts": (after_build_4({"A": False}, order=4), {"passed": ("B",)}),
    "unread stages void everything": (
        RESULTS.cleared((6, 6)), {"rank": (6, 6), "build": None, "passed": (), "enclosing": ()}
    ),
    "even an older run's": (RESULTS.cleared((4, 4)), {"build": None, "passed": (), "enclosing": ()}),
})  # fmt: skip
def test_adding_up_builds(case):
    after, changes = case
    assert after == RESULTS.replace(**changes)


class Table:
    """Holds records in memory, and counts the reads."""

    def __init__(self, records):
        self.records = {record.key: record for record in records}
        self.reads = 0

    def get(self, _type, key):
        self.reads += 1
        return self.records.get(key)

    def load(self, blank):
        return self.get(type(blank), blank.key) or blank

    def update(self, record, change):
        self.records[record.key] = change(record)


def services_with(*records):
    return SimpleNamespace(store=Table(records), clock=lambda: NOW, settings=lambda _: Repo())


#: Build 2 passed A alone.
REPORT = Report.of(request(), WAITING, 2).replace(
    run_id="second",
    pipeline="ci",
    sha=SHA,
    base="main",
    reuse_scope="scope",
    reusable=("A",),
    since=NOW - DAY,
)
ALL_PASSES = Reuse(build=3, run_id="third", stages=("A", "B"), since=NOW - HOUR)
BUILD_2_ALONE = Reuse(build=2, run_id="second", stages=("A",), since=NOW - DAY)
RETRY_OF_BUILD_2 = WAITING.replace(retried=(build(2),))
NOT_YET = "not yet"


@dataclass(frozen=True)
class Offer:
    """What a run is offered, how many records are read to find that, and how its circumstances differ."""

    expected: object
    reads: int
    run: Run = WAITING
    options: dict = field(default_factory=dict)
    asked: dict = field(default_factory=dict)
    results: StageResults = RESULTS
    report: Report = REPORT
    #: The run that its command killed.
    killed: Run | None = None


def naming_build_2(expected, **changes):
    return Offer(expected, 1, options={"reuse_test": 2}, report=REPORT.replace(**changes))


def stopped(signals, seconds_ago):
    return BUILDING.replace(cancel=KILL, stopping=signalled((JOB, 7), times=signals, at=NOW - seconds_ago))


@cases({
    "a plain run gets all the passes": Offer(ALL_PASSES, 1),
    "so does --reuse-test without a number": Offer(ALL_PASSES, 1, options={"reuse_test": True}),
    "--disable-reuse-test": Offer(None, 0, options={"disable_reuse_test": True}),
    "a run such as --debug": Offer(None, 0, asked={"keeps_stages": False}),
    "a job that is not sent the options": Offer(None, 0, with_plan(WAITING, parameters={"SHA": "{sha}"})),
    "a run without a scope": Offer(None, 0, WAITING.replace(reuse_scope="")),
    "a run that picks stages must run a possible parent": Offer(
        ALL_PASSES.replace(stages=("A",)), 1, WAITING.replace(picks_stages=True)
    ),
    "another commit": Offer(None, 1, asked={"sha": OTHER_SHA}),
    "another base": Offer(None, 1, asked={"base": "release"}),
    "another pull request": Offer(None, 1, asked={"subject": "pull/2"}),
    "another scope": Offer(None, 1, WAITING.replace(reuse_scope="other")),
    "another job": Offer(None, 1, with_plan(WAITING, job="other")),
    "passes of 72 hours ago": Offer(
        ALL_PASSES.replace(since=NOW - 72 * HOUR), 1, results=RESULTS.replace(since=NOW - 72 * HOUR)
    ),
    "older passes": Offer(None, 1, results=RESULTS.replace(since=NOW - 72 * HOUR - 1)),

    "a named build": naming_build_2(BUILD_2_ALONE),
    "a named build of another commit": naming_build_2(None, sha=OTHER_SHA),
    "a named build of another base": naming_build_2(None, base="release"),
    "a named build of another pipeline": naming_build_2(None, pipeline="lint"),
    "a named build of another scope": naming_build_2(None, reuse_scope="other"),
    "a named build that proved nothing": naming_build_2(None, reusable=None),

    "a plain run's retry gets all the passes": Offer(ALL_PASSES, 1, RETRY_OF_BUILD_2),
    "a retry under --disable-reuse-test gets its own": Offer(
        BUILD_2_ALONE, 1, RETRY_OF_BUILD_2, options={"disable_reuse_test": True}
    ),
    "as does one that named a build": Offer(BUILD_2_ALONE, 1, RETRY_OF_BUILD_2, options={"reuse_test": 1}),

    "it waits for the build that it killed": Offer(NOT_YET, 1, killed=BUILDING.replace(cancel=KILL)),
    "for 30 seconds after stop": Offer(NOT_YET, 1, killed=stopped(1, seconds_ago=30)),
    "and then reuses nothing": Offer(None, 1, killed=stopped(1, seconds_ago=31)),
    "nor if stop was not enough": Offer(None, 1, killed=stopped(2, seconds_ago=0)),
    "it waits while that build is read": Offer(NOT_YET, 1, killed=COLLECTING),
    "and no longer": Offer(ALL_PASSES, 2, killed=ENDED),
    "it does not wait for a queue item": Offer(ALL_PASSES, 2, killed=QUEUED),
    "nor for another commit's build": Offer(ALL_PASSES, 2, killed=BUILDING.replace(sha=OTHER_SHA)),
    "nor for another pipeline's": Offer(ALL_PASSES, 2, killed=BUILDING.replace(pipeline="lint")),
    "nor if it names a build": Offer(BUILD_2_ALONE, 1, options={"reuse_test": 2}, killed=BUILDING),
})  # fmt: skip
def test_what_a_run_is_offered(case):
    earlier = [request(case.killed, order=1)] if case.killed else []
    awaits = tuple((killed.id, case.killed.pipeline) for killed in earlier)
    asked = request(case.run, order=9, options=case.options, awaits=awaits, **case.asked)
    services = services_with(case.results, case.report, *earlier)

    ready, offer = reuse_for(services, asked, case.run)

    assert (offer if ready else NOT_YET) == case.expected
    assert services.store.reads == case.reads


def test_without_an_offer_the_settings_are_not_looked_up_since_that_can_cost_a_read():
    services = services_with()
    services.settings = Mock()
    assert reuse_for(services, request(WAITING), WAITING) == (True, None)
    services.settings.assert_not_called()


@cases({
    "Jenkins has the build": (ALL_PASSES, True, ALL_PASSES),
    "the newest build is gone, and its passes with it": (ALL_PASSES, False, None),
    "an older build is gone": (BUILD_2_ALONE, False, ALL_PASSES),
})  # fmt: skip
def test_what_stays_on_offer_once_jenkins_has_been_asked(case):
    offer, jenkins_has_it, left = case
    services = services_with(RESULTS)
    job = SimpleNamespace(has_build_of=lambda *_: jenkins_has_it)
    assert still_offered(services, job, request(WAITING), WAITING, offer) is jenkins_has_it
    assert services.store.load(RESULTS).offer == left
