"""Makes up a repository's past, so that the dashboard has something to show. None of it has any links."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import count, islice

from bellpull.aws.store import Store
from bellpull.commands.grammar import Command
from bellpull.messages import Commented, RepoRef
from bellpull.records.base import HOUR, Record
from bellpull.records.build_profile import BuildProfile, StageTime
from bellpull.records.observations import Build
from bellpull.records.plan import Plan
from bellpull.records.report import FailedTest, FailureGroup, Label, LabelKind, Report
from bellpull.records.request import Post, Request
from bellpull.records.run import Cancel, Outcome, Reuse, Run
from bellpull.records.totals import PERIODS, DayTotals, Histogram, PeriodTotals, Totals, day_of
from bellpull.rules.counting import totals_of

_PEOPLE = ("dana", "sam", "ari", "kim", "noor", "lee")
#: The usual minutes of the stages that run one after the other, and of those that then run side by side.
_BUILD_STAGES = {"Checkout": 1, "Build-x86_64": 19}
_TEST_STAGES = {"A10-CPP-1": 16, "A10-PyTorch-1": 31, "H100-PyTorch-1": 54, "H100-TensorRT-1": 42}
_TESTS = ("kv_cache.test_eviction_under_pressure", "serving.test_streaming", "nccl.test_all_reduce[8]")
_MORE_TESTS = ("quantise.test_fp8_accuracy", "lora.test_adapter_swap", "serving.test_cancel_request")
#: What becomes of a run, and how often.
_FATES = {"passed": 52, "new": 18, "flaky": 13, "infrastructure": 4, "superseded": 12, "skipped": 1}
_MESSAGES = {
    "new": "AssertionError: the outputs differ by 0.031, and may by 0.01",
    "flaky": "TimeoutError: the server did not answer within 30 s",
    "infrastructure": "OSError: No space left on device",
}
_RECORDS_PER_WRITE = 100


def save_history(store: Store, repo: RepoRef, job: str, runs: int, days: int, now: float) -> None:
    """Stores that many ended commands, numbered from 1, over the days before `now`, and their totals."""
    records = _Story(repo, job, now).records(sorted(islice(_times_within(days, now), runs)))
    while batch := list(islice(records, _RECORDS_PER_WRITE)):
        store.save(*batch)


def _times_within(days: int, now: float) -> Iterator[float]:
    """Yields times that are long enough ago for a run to have ended. Few fall on a weekend."""
    dice = random.Random(days)
    while True:
        at = now - 2 * HOUR - dice.random() * days * 24 * HOUR
        if day_of(at).weekday() < 5 or dice.random() < 0.25:
            yield round(at)


@dataclass
class _PullRequest:
    number: int
    author: str
    sha: str
    first_run_at: float
    #: The last build, if the next run is of the same commit.
    last: Report | None = None


@dataclass
class _Story:
    repo: RepoRef
    job: str
    now: float
    dice: random.Random = field(default_factory=lambda: random.Random(0))
    days: dict[date, Totals] = field(default_factory=dict)

    def records(self, times: list[float]) -> Iterator[Record]:
        pull_numbers, pull = count(100), None
        for number, at in enumerate(times, start=1):
            pull = pull or _PullRequest(next(pull_numbers), self.dice.choice(_PEOPLE), self._sha(), at)
            (fate,) = self.dice.choices(list(_FATES), list(_FATES.values()))
            if fate == "skipped":
                yield self._skip(pull, number, at)
                pull = None
                continue
            request, report = self._run(pull, number, at, fate)
            yield from (request, report)
            self._count(request, report, pull)
            if fate == "passed":
                pull = None
            elif fate in ("flaky", "infrastructure"):
                pull.last = report
            else:
                pull.last, pull.sha = None, self._sha()
        days = [DayTotals(repo_id=self.repo.id, day=day, totals=self.days[day]) for day in sorted(self.days)]
        yield from days
        for length in PERIODS:
            yield PeriodTotals(repo_id=self.repo.id, days=length).as_of(day_of(self.now), days)

    def _count(self, request: Request, report: Report, pull: _PullRequest) -> None:
        totals, ended_at = totals_of(request, lambda *_: report), request.last_event_at
        if request.result == "passed":
            totals += Totals(times_to_green=Histogram.of([ended_at - pull.first_run_at]))
        self.days[day_of(ended_at)] = self.days.get(day_of(ended_at), Totals()) + totals

    def _sha(self) -> str:
        return self.dice.randbytes(20).hex()

    def _request(self, pull: _PullRequest, number: int, at: float, command: Command, run: Run) -> Request:
        """Returns a request about which everything has been posted, so that no function touches it."""
        trigger = Commented(
            repo=self.repo,
            at=at,
            actor=pull.author,
            pull=pull.number,
            comment_id=number,
            by_bot=False,
            body="",
            url="",
        )
        return Request(
            trigger=trigger,
            subject=trigger.subject,
            rank=(at, number),
            received_at=at,
            state="accepted",
            command=command,
            number=number,
            pull=pull.number,
            sha=pull.sha,
            base="main",
            runs=(run,),
            told=run.progress,
            posts={"ack": Post(state="done"), "closing": Post(state="done")},
            timeline=((at + 1, "accepted"),),
        )

    def _ended(self, pull: _PullRequest, outcome: Outcome) -> Run:
        plan = Plan(job=self.job)
        return Run(
            pipeline="default", plan=plan, sha=pull.sha, phase="ended", since=outcome.at, outcome=outcome
        )

    def _skip(self, pull: _PullRequest, number: int, at: float) -> Request:
        command = Command(verb="skip", options={"comment": "Only the documentation changed"})
        return self._request(pull, number, at, command, self._ended(pull, Outcome(kind="skipped", at=at)))

    def _run(self, pull: _PullRequest, number: int, at: float, fate: str) -> tuple[Request, Report]:
        profile = self._profile(pull, fate)
        seconds = max(stage.start + stage.seconds for stage in profile.stages)
        started_at = at + min(self.dice.lognormvariate(5, 1), HOUR / 3)
        end = started_at + seconds
        kind = {"passed": "passed", "superseded": "aborted"}.get(fate, "failed")
        run = self._ended(pull, Outcome.model_validate({"kind": kind, "at": end})).replace(
            ids=(f"made-up-{number}",),
            build=Build(number=number, url="", started_at=started_at, seconds=seconds),
            cancel=Cancel(cause="push", at=end) if fate == "superseded" else None,
            reuse=Reuse(build=pull.last.number, stages=tuple(profile.reused)) if pull.last else None,
        )
        request = self._request(pull, number, at, Command(verb="run"), run)
        request = request.with_event(started_at, f"building #{number}").with_event(end, f"ended ({kind})")
        report = Report.of(request, run, number).replace(run_id=run.id, profile=profile)
        return request, self._with_failure(report, fate) if kind == "failed" else report

    def _profile(self, pull: _PullRequest, fate: str) -> BuildProfile:
        earlier = pull.last.profile if pull.last and pull.last.profile else BuildProfile()
        passed_earlier = {stage.name: stage.seconds for stage in earlier.stages if stage.state == "passed"}
        reused = passed_earlier | earlier.reused
        stages, start = [], 0
        for name, minutes in (_BUILD_STAGES | _TEST_STAGES).items():
            seconds = 2 if name in reused else round(minutes * 60 * self.dice.uniform(0.85, 1.2))
            stages.append(StageTime(name=name, state="passed", start=start, seconds=seconds))
            start += seconds if name in _BUILD_STAGES else 0
        if fate != "passed":
            unlucky = self.dice.choice([one for one in stages if one.name in _TEST_STAGES.keys() - reused])
            state = "aborted" if fate == "superseded" else "failed"
            stages[stages.index(unlucky)] = unlucky.replace(state=state)
        return BuildProfile(
            stages=tuple(stages),
            reused=reused,
            saved_seconds=sum(reused.values()),
            slowest_tests={
                name: round(self.dice.uniform(30, 36) * rank, 1)
                for rank, name in enumerate(_TESTS + _MORE_TESTS, start=1)
            },
            flakes=_flakes_in(pull.last) if pull.last and fate == "passed" else (),
        )

    def _with_failure(self, report: Report, fate: str) -> Report:
        assert report.profile
        label = Label.model_validate({"kind": fate})
        (name,) = self.dice.choices(_TESTS, [5, 3, 1]) if fate == "flaky" else self.dice.choices(_MORE_TESTS)
        stage = next(stage.name for stage in report.profile.stages if stage.state == "failed")
        test = FailedTest(name=name, stage=stage, label=label)
        kinds: tuple[LabelKind, ...] = (label.kind,)
        return report.replace(
            stage_count=len(report.profile.stages),
            failed_stage_count=1,
            failed_test_count=1,
            groups=(FailureGroup(message=_MESSAGES[fate], tests=(test,), count=1),),
            label_kinds=kinds,
        )


def _flakes_in(report: Report) -> tuple[str, ...]:
    if report.label_kinds != ("flaky",):
        return ()
    test = report.groups[0].tests[0]
    return f"test:{test.name}", f"stage:{test.stage}"
