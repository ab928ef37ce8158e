"""Which earlier build's artifacts a run may take, and which stages it may skip. When in doubt, none."""

import json
from collections.abc import Iterable, Mapping
from hashlib import sha256

from bellpull.commands.flags import Flag, OptionValue
from bellpull.config.templates import variables_used_by
from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Reuse, Run
from bellpull.records.stage_results import StageResults, names_within

#: How long a run waits for a build that it killed to end, in order to learn which of its stages passed.
PREDECESSOR_WAIT = 30


def reuse_scope(flags: Iterable[tuple[Flag, OptionValue]], parameters: Mapping[str, str]) -> str:
    """Returns a digest of flags and parameter templates. Runs share passes only if theirs are equal.

    A flag that changes nothing inside a stage is left out. So is one that makes a run partial, such as
    `--debug`. Such a run neither gives nor takes passes, but it must be in the plain runs' scope, so that a
    stage which fails in it stops counting as passed.
    """
    options = {
        flag.key: sorted(value) if isinstance(value, tuple) else value
        for flag, value in flags
        if flag.alters_stage_behaviour and not flag.makes_partial(value)
    }
    return sha256(json.dumps([options, dict(parameters)], sort_keys=True).encode()).hexdigest()[:16]


def can_be_told_to_reuse(request: Request, run: Run) -> bool:
    """Returns whether an offer would reach the job, and whether the command allows stages to be skipped.

    Only the `{options}` template carries an offer, and a run such as `--debug` must really run its stages.
    """
    return "options" in variables_used_by(run.plan.parameters) and request.keeps_stages


def can_be_matched_with_records(request: Request, run: Run) -> bool:
    """Returns whether any record could hold an offer for the run, so that one is worth reading."""
    # A run that was stored without a scope may have had any flags.
    return can_be_told_to_reuse(request, run) and bool(run.reuse_scope)


def wants_reuse(request: Request, run: Run) -> bool:
    """Returns whether to look for an offer. A retry does so even under `--disable-reuse-test`."""
    if not can_be_told_to_reuse(request, run):
        return False
    return bool(run.retried) or "disable_reuse_test" not in _options(request)


def only_build_to_reuse(request: Request, run: Run) -> int | None:
    """Returns the number of the one build that the run may reuse, or None if it may reuse all the passes."""
    options = _options(request)
    given = options.get("reuse_test")
    # `--reuse-test` without a number is stored as True, which `isinstance` would take for an int.
    named_build = given if type(given) is int else None
    is_restricted = named_build is not None or "disable_reuse_test" in options
    if run.retried and is_restricted:
        # The failed attempt kept to the restriction, so its build holds nothing that the command ruled out.
        return run.retried[-1].number
    return named_build


def unread_predecessors(run: Run, killed: Iterable[Run]) -> list[Run]:
    """Returns the killed runs that built the same thing as this one, and whose builds are yet to be read.

    Until then the passes on record cannot be trusted, since one of those stages may have failed there.
    """
    return [
        earlier
        for earlier in killed
        if (earlier.pipeline, earlier.job, earlier.sha) == (run.pipeline, run.job, run.sha)
        and earlier.build
        and earlier.phase != "ended"
    ]


def is_worth_waiting_for(predecessors: Iterable[Run], now: float) -> bool:
    """Returns whether all these runs are likely to end soon. If not, their successor starts with no reuse."""
    return not any(_is_slow_to_stop(run, now) for run in predecessors)


def offer_from(source: StageResults | Report, request: Request, run: Run) -> Reuse | None:
    """Returns what the run may reuse of a commit's passes, or of one build's, however old they are."""
    # `StageResults` are keyed by what was tested, whereas a report is found by a number that anyone can type.
    if isinstance(source, Report) and not _is_of_a_like_run(source, request, run):
        return None
    offer = source.offer
    if offer and run.picks_stages:
        # An enclosing stage may hold one that this run asks for and the earlier run left out.
        enclosing = set(source.enclosing)
        return offer.replace(stages=tuple(name for name in offer.stages if name not in enclosing))
    return offer


def is_recent(offer: Reuse, oldest: float) -> bool:
    """Returns whether every build that the offer rests on started at the time `oldest` or later."""
    return offer.since >= oldest


def after_losing_build(results: StageResults, offer: Reuse) -> StageResults:
    """Returns the results once Jenkins has lost the offered build. If it was their newest, all passes go."""
    return results.cleared(results.rank) if results.run_id == offer.run_id else results


def abridged(reuse: Reuse, most_bytes: int) -> Reuse:
    """Returns the offer as a run stores it: with as many stages named as fit, and the others counted."""
    named = names_within(reuse.stages, most_bytes)
    return reuse.replace(stages=named, more_stages=reuse.stage_count - len(named))


def _options(request: Request) -> Mapping[str, OptionValue]:
    return request.command.options if request.command else {}


def _is_of_a_like_run(report: Report, request: Request, run: Run) -> bool:
    return report.tested_the_same(request, run) and report.reuse_scope == run.reuse_scope


def _is_slow_to_stop(run: Run, now: float) -> bool:
    if run.stopping is None:
        return False
    return run.stopping.signals > 1 or now > run.stopping.last_at + PREDECESSOR_WAIT
