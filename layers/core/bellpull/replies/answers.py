"""The single replies to refused commands, mistakes and grants, and the notes under an acknowledgement.

A `paste` argument is a command that the reply offers, ready to be pasted into a new comment. Where it is
optional, the first release's callers leave it out, and a plain `run` is offered.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from bellpull.commands.errors import CommandError
from bellpull.commands.flags import Flag, Rule
from bellpull.config import Pipeline
from bellpull.config.model import SOLE_PIPELINE
from bellpull.records.request import Request
from bellpull.records.run import Evidence, FullRunResult
from bellpull.records.subject import Grant
from bellpull.replies.help import access_requirement
from bellpull.replies.lines import closing_line
from bellpull.replies.markup import block, code, counted, duration, link, paragraphs
from bellpull.replies.verdicts import evidence_text


def _refused(reason: str, paste: str | None = None) -> str:
    return paragraphs(f"🚫 {reason}", block(paste) if paste else None)


def invalid_command(error: CommandError) -> str:
    """The comment is not a valid command."""
    return _refused(error.wording(code) + (" Try:" if error.fix else ""), error.fix)


def not_permitted(login: str, what: str, rule: Rule, contact: str | None) -> str:
    ask = f"Ask {contact}." if contact else "Ask a maintainer."
    what = code(what) + _with_values(rule.values)
    return _refused(f"{code(login)} may not use {what} here: it needs {access_requirement(rule)}. {ask}")


def needs_label(what: str, label: str, values: Sequence[str] = ()) -> str:
    return _refused(f"{code(what)}{_with_values(values)} needs the label {code(label)} on this pull request.")


def _with_values(guarded: Sequence[str]) -> str:
    return f" with a value that may match {' or '.join(map(code, guarded))}" if guarded else ""


def pipeline_needs_label(pipeline: str, labels: Sequence[str]) -> str:
    name = "The pipeline" if pipeline == SOLE_PIPELINE else code(pipeline)
    return _refused(f"{name} runs only for a pull request with the label {' or '.join(map(code, labels))}.")


def names_needed(pipelines: Sequence[str]) -> str:
    return _refused(f"Name the pipelines that you mean: {', '.join(map(code, pipelines))}.")


def nothing_failed(sha: str, is_among_named: bool) -> str:
    which = "None of those pipelines" if is_among_named else "No pipeline"
    return _refused(
        f"{which} has failed on `{sha[:7]}`, so `--failed` has nothing to run. Partial runs do not count."
    )


def too_many_side_by_side(most: int, prefix: str) -> str:
    return _refused(f"{most} runs are under way here already. Wait for one to end, or use `{prefix} kill`.")


def closed() -> str:
    return _refused("This pull request is closed. Reopen it first.")


def not_the_head(given: str, head: str, paste: str) -> str:
    return _refused(
        f"`{given[:7]}` is not the head; `{head[:7]}` is. If you have looked at it, comment:", paste
    )


def head_not_reviewed(reviewed: str | None, head: str, paste: str) -> str:
    """`reviewed` is None if GitHub no longer has that commit."""
    commit = f"`{reviewed[:7]}`" if reviewed else "a commit that is gone"
    reason = f"Your review is of {commit}, but the head is `{head[:7]}`."
    return _refused(f"{reason} If you have looked at the head, comment:", paste)


def head_unproven(head: str, paste: str) -> str:
    """A fork's author may have pushed after the commenter looked."""
    reason = f"Bellpull cannot prove that `{head[:7]}` was the head of this fork when you wrote."
    return _refused(f"{reason} If you have looked at it, comment:", paste)


def commit_required(paste: str) -> str:
    return _refused("This repository requires `--commit`. If you have looked at the head, comment:", paste)


def changed_since(what: str, paste: str) -> str:
    return _refused(f"The {what} changed after your comment. If you still mean it, comment:", paste)


def no_pipeline(base: str, named: list[str]) -> str:
    which = f"{', '.join(map(code, named))} does not apply" if named else "No pipeline applies"
    return _refused(f"{which} to the base branch {code(base)}.")


def unusable_context(pipeline: str, base: str, max_length: int) -> str:
    return _refused(
        f"On the base branch {code(base)}, the status of {code(pipeline)} would have a name of over"
        f" {max_length} characters. Use a branch with a shorter name, or change `context`."
    )


def shared_context(context: str, base: str) -> str:
    return _refused(
        f"On the base branch {code(base)}, two pipelines would set the same status, {code(context)}."
        " Give each its own `context`."
    )


def unusable_job(pipeline: str, base: str, max_bytes: int) -> str:
    return _refused(
        f"On the base branch {code(base)}, the job of {code(pipeline)} would have a path of over"
        f" {max_bytes} bytes. Use a branch with a shorter name, or change `job`."
    )


def too_much_to_record() -> str:
    return _refused("This run is too large to record. Name fewer pipelines at a time, or use shorter lists.")


def flag_not_carried(flag: Flag) -> str:
    return _refused(
        f"No Jenkins parameter carries `--{flag.name}`, so it would have no effect. Leave it out, or have"
        f" `{{options}}` or `{{flag.{flag.key}}}` added to `parameters` in Bellpull's configuration."
    )


def flags_cannot_reach(
    flags: list[Flag], job: str, undeclared: list[str], was_built: bool, paste: str
) -> str:
    names = ", ".join(f"`--{flag.name}`" for flag in flags)
    reason = (
        f"Jenkins would drop {names}, because the job {code(job)} does not declare"
        f" {', '.join(map(code, undeclared))}. A multibranch job gets its parameters from the Jenkinsfile"
    )
    if was_built:
        return _refused(f"{reason}. Declare them there, and then run once without flags.")
    return _refused(f"{reason}, during its first build. Run without flags first:", paste)


def fork_not_trusted(reason: str) -> str:
    return _refused(reason)


def note_fork_author_not_trusted(pipelines: list[str], prefix: str) -> str:
    return (
        f"{_not_run_for_fork(pipelines)} Use `{prefix} allow` if you trust the author, or have"
        " `untrusted_forks` set in Bellpull's configuration."
    )


def note_fork_owner_not_trusted(pipelines: list[str], owner: str | None) -> str:
    whose = f"belongs to {code(owner)}, who may not start runs" if owner else "has been deleted"
    return (
        f"{_not_run_for_fork(pipelines)} The fork {whose}. Open the pull request from another fork, or have"
        " `untrusted_forks` set in Bellpull's configuration."
    )


def _not_run_for_fork(pipelines: list[str]) -> str:
    which = "This pipeline is" if pipelines == [SOLE_PIPELINE] else f"{', '.join(map(code, pipelines))}:"
    return (
        f"{which} not run for this fork. A multibranch job builds whatever the head is as it starts, so the"
        " fork's author could swap in code that nobody has looked at."
    )


def nothing_to_run() -> str:
    return _refused("No changed file matches a pipeline's paths. To run one anyway, name it.")


def dollar_in(variable: str) -> str:
    return _refused(f"Jenkins would expand the `$` in {code(variable)} as a variable. Leave it out.")


def slot_queue_full(pipeline: str) -> str:
    """The pipeline's queue for slots is full."""
    return _refused(f"Too many runs are waiting for {code(pipeline)}. Try again later.")


def unknown_check(prefix: str) -> str:
    return _refused("The run behind this check is no longer on record. Comment:", f"{prefix} run")


def no_such_build(number: int) -> str:
    return _refused(f"Pipeline {number} is not a finished build of this pull request. Check `--reuse-test`.")


def _of_pipeline(pipeline: str | None) -> str:
    return f" of {code(pipeline)}" if pipeline else ""


def nothing_to_reuse(pipeline: str | None, base: str, prefix: str, paste: str | None = None) -> str:
    no_run = f"No full run{_of_pipeline(pipeline)}"
    reason = f"{no_run} has reached a result on this pull request against {code(base)}."
    reason += " Partial runs, skips and aborted runs do not count."
    return _refused(f"{reason} Comment:", paste or f"{prefix} run")


def last_run_failed(
    pipeline: str | None, result: FullRunResult, request: Request, paste: str | None = None
) -> str:
    earlier = link(f"{request.label} #{result.number}", result.url)
    reason = f"The newest full run{_of_pipeline(pipeline)}, {earlier}, failed."
    return _refused(f"{reason} Comment:", paste or f"{request.prefix} run")


def pass_too_old(age: float, limit: float, prefix: str, paste: str | None = None) -> str:
    reason = f"The last pass is {duration(age)} old; the limit is {duration(limit)}."
    return _refused(f"{reason} Comment:", paste or f"{prefix} run")


def change_differs(result: FullRunResult, evidence: Evidence, prefix: str, paste: str | None = None) -> str:
    reason = "This repository reuses a pass only for the same tree or the same patch."
    return paragraphs(_refused(reason), evidence_text(result, evidence), block(paste or f"{prefix} run"))


def github_kept_failing() -> str:
    """The command was given up because of GitHub's failures."""
    return _refused("GitHub failed for a day when asked about this command, so nothing was done.")


def bellpull_kept_failing() -> str:
    """The command was given up because of failures other than GitHub's."""
    return _refused(
        "Bellpull kept failing on this command, so nothing was done. Try again, and if that fails too, ask an"
        " operator to look at its log."
    )


def paused(request: Request, message: str) -> str:
    if request.compact:
        return _refused(f"CI is paused: {code(message)}")
    return f"{closing_line(request, 'DISABLED')}\nCI is paused: {code(message)}"


def allowed(grant: Grant, prefix: str) -> str:
    until = datetime.fromtimestamp(grant.until, UTC).strftime("%Y-%m-%d %H:%M UTC")
    times = counted(grant.runs_left, "time")
    return (
        f"✅ {code(grant.login)} may use `{prefix} run` on this pull request {times},"
        f" until {until}. To end that sooner, use `{prefix} revoke`."
    )


def revoked(login: str) -> str:
    return f"✅ {code(login)} is no longer allowed to run CI here by `allow`. Running builds go on."


def grant_already_replaced() -> str:
    """An `allow` or `revoke` arrived after one that was written later."""
    return _refused("A later `allow` or `revoke` has already replaced this one.")


# The notes under an acknowledgement


def note_kills_full_run(label: str, number: int | None) -> str:
    return f"This partial run kills the full run {label} {number}, whose status becomes `error`."


def note_no_earlier_build() -> str:
    return (
        "Nothing is reused: there is no earlier build of this commit that is recent and had the same flags."
    )


def note_other_commit(number: int) -> str:
    return f"Nothing is reused: pipeline {number} tested another commit, base or pipeline."


def note_flag_forbids_reuse() -> str:
    return "Nothing is reused: a flag of this partial run changes what its stages do."


def note_build_not_reusable(number: int) -> str:
    return f"Nothing is reused: pipeline {number} is too old, had other flags, or could not be read."


def note_flag_not_carried(flag: Flag, pipelines: list[str]) -> str:
    return f"No Jenkins parameter carries `--{flag.name}` to {', '.join(map(code, pipelines))}."


def note_required_left_out(name: str, pipeline: Pipeline, has_its_label: bool, prefix: str) -> str:
    if not has_its_label:
        return f"{code(name)} is required, but needs the label {' or '.join(map(code, pipeline.labels))}."
    return f"{code(name)} is required, but runs only by name: `{prefix} run {name}`."


def notes_paused(messages_by_pipeline: Mapping[str, str]) -> list[str]:
    """Returns one note for each of the operators' messages."""
    notes = []
    for message in dict.fromkeys(messages_by_pipeline.values()):
        names = ", ".join(code(name) for name, own in messages_by_pipeline.items() if own == message)
        notes.append(f"CI is paused for {names}, which this run leaves out: {code(message)}")
    return notes


def note_grant(runs_left: int) -> str:
    return f"Your allowance has {counted(runs_left, 'run')} left."
