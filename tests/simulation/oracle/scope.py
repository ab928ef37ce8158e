"""Which pipelines a command is for, as far as people can tell.

Each function returns a set of answers. It holds both where people cannot tell, as when a label was added or
removed while the command was on its way.
"""

YES, NO, PERHAPS = frozenset([True]), frozenset([False]), frozenset([True, False])


def is_for(seen, ask, pipeline):
    """Whether a `run`, `skip` or `reuse-pipeline`, if it was accepted, has a part for this pipeline."""
    setup = seen.pipelines[pipeline]
    if ask.names and not ask.matches(pipeline):
        return NO
    if ask.only_failed:
        named = seen.pipelines_shown_for(ask)
        return {pipeline in named} if named else PERHAPS
    if ask.verb == "run":
        return has_label(seen, ask, pipeline) if ask.names else _runs_without_name(seen, ask, pipeline)
    if setup.required or pipeline in ask.names:
        return YES
    covered = YES if ask.names else _runs_without_name(seen, ask, pipeline)
    # A pipeline that has no pass to reuse is left out.
    return covered | NO if ask.verb == "reuse-pipeline" else covered


def ends(seen, ask, run):
    """Whether an accepted command that came after the run puts an end to it."""
    if ask.verb == "kill":
        return {not ask.names or ask.matches(run.pipeline)}
    if ask.verb != "run" and not ask.names:
        return YES
    answers = is_for(seen, ask, run.pipeline)
    if not ask.partial or not seen.diary.setup.runs_side_by_side or ask.flags == run.flags:
        return answers
    # The run of another commit is killed, but by the push that made it one, if the command came first.
    return NO if seen.commit_of(ask) == run.sha[:7] else answers | NO


def has_label(seen, ask, pipeline):
    """Whether the pull request had any label that the pipeline needs, when the command was decided."""
    if not seen.pipelines[pipeline].needs_label:
        return YES
    return seen.labelled(ask.pull, ask.at, seen.decided_by(ask))


def _runs_without_name(seen, ask, pipeline):
    return NO if seen.pipelines[pipeline].when == "named" else has_label(seen, ask, pipeline)
