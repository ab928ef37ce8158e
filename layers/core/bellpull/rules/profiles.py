"""Works out where a finished build's time went."""

from collections import Counter
from collections.abc import Callable, Iterable

from bellpull.records.build_facts import RunFacts, StageInBuild
from bellpull.records.build_profile import BuildProfile, StageTime
from bellpull.records.run import Run
from bellpull.records.stage_results import names_within

#: The names in each of a profile's lists take at most this much room.
_MAX_NAME_BYTES = 10_000
_MAX_STAGES = 250
_MAX_TESTS = 10


def profile_of(
    facts: RunFacts,
    run: Run,
    reused_from: BuildProfile | None,
    flakes: Iterable[str],
    storable: Callable[[str], str],
) -> BuildProfile:
    """Returns the profile of the run's build. `reused_from` is that of the build that it could reuse."""
    assert run.build
    stages = _stage_times(facts, run.build.started_at, storable)
    last_seconds = _seconds_when_last_run(reused_from or BuildProfile())
    offered = names_within(map(storable, run.reuse.stages if run.reuse else ()), _MAX_NAME_BYTES)
    reused = {name: last_seconds.get(name, 0) for name in offered}
    # A pipeline may run a stage although it was told that it need not.
    seconds_here = _seconds_by_name(stages)
    tests = sorted((test for build in facts.builds for test in build.slowest_tests), reverse=True)
    kept = _most_telling(stages)
    return BuildProfile(
        stages=tuple(sorted(kept, key=lambda stage: stage.start)),
        more_stages=len(stages) - len(kept),
        reused=reused,
        saved_seconds=sum(max(seconds - seconds_here[name], 0) for name, seconds in reused.items()),
        slowest_tests={storable(name): round(seconds, 2) for seconds, name in tests[:_MAX_TESTS] if seconds},
        flakes=names_within(dict.fromkeys(flakes), _MAX_NAME_BYTES),
    )


def _stage_times(facts: RunFacts, began_at: float, storable: Callable[[str], str]) -> list[StageTime]:
    """A child without stages of its own, such as a matrix cell, counts as one stage."""
    whole_children = [StageInBuild.whole(child) for child in facts.children if child.is_a_single_step]
    return [
        StageTime(
            name=storable(stage.name),
            state=stage.state,
            start=max(round(stage.started_at - began_at), 0),
            seconds=round(stage.seconds),
        )
        for stage in (found.stage for found in (*facts.stages, *whole_children))
        if stage.started_at is not None and stage.state != "skipped"
    ]


def _seconds_by_name(stages: Iterable[StageTime]) -> Counter[str]:
    seconds: Counter[str] = Counter()
    for stage in stages:
        seconds[stage.name] += stage.seconds
    return seconds


def _seconds_when_last_run(profile: BuildProfile) -> Counter[str]:
    """A build that itself reused a stage has taken over that stage's time from the build before."""
    return _seconds_by_name(profile.stages) | Counter(profile.reused)


def _most_telling(stages: list[StageTime]) -> list[StageTime]:
    """Returns the stages for which there is room, in their order. Failed and long ones are kept first."""
    ranked = sorted(stages, key=lambda stage: (stage.state == "passed", -stage.seconds))[:_MAX_STAGES]
    fitting = ranked[: len(names_within((stage.name for stage in ranked), _MAX_NAME_BYTES))]
    chosen = set(map(id, fitting))
    return [stage for stage in stages if id(stage) in chosen]
