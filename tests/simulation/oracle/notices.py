"""A request has at most one early notice, which tells of a real failure and comes before its verdict."""

import re

from .evidence import require

_FAILED_SO_FAR = re.compile(r"\*\*Failed so far\*\* in \[build #\d+\]\((\S+?)\)")


def check_notices(seen):
    for id, notices in seen.notices.items():
        require(len(notices) == 1, "repeated notice", f"{id} got {len(notices)} notices")
        require(_is_deserved(seen, id, notices[0]), "false notice", f"{id} got {notices[0].body}")
        # A notice that got no response may land after the closing comment, so the order of sending counts.
        sent = [kind for request, kind in seen.witness.comments if request == id]
        is_in_order = "closing" in sent and "notice" not in sent[sent.index("closing") :]
        require(is_in_order, "late notice", f"{id} was sent {sent}")


def _is_deserved(seen, id, notice):
    if not seen.diary.setup.notices:
        return False
    at = notice.created_at + 1
    if urls := _FAILED_SO_FAR.findall(notice.body):
        return all(any(_had_failed(seen, build, at) for build in _linked(seen, url)) for url in urls)
    # It tells of a pipeline that had ended, so the closing comment must show that pipeline's bad end too.
    closing = "".join(comment.body for kind, comment in seen.replies[id] if kind == "closing")
    if re.search("completed with state `FAILURE`|status: 'NOT|⚠️.*(No result|Not built)", closing):
        return True
    if "Aborted in Jenkins" in notice.body:
        told = (build for url in re.findall(r"\]\((\S+?)\)", notice.body) for build in _linked(seen, url))
        if any(build.result == "ABORTED" and not build.signals and build.ended_at <= at for build in told):
            return True
    link = r"\]\((\S+?)\)"
    urls = re.findall(
        link
        + (r" \| (?:❌|➖ Overtaken)" if seen.diary.setup.compact else " completed with status: 'FAILURE'"),
        closing,
    )
    ended = (build for url in urls for build in _linked(seen, url))
    return any(build.result == "FAILURE" and build.ended_at <= at for build in ended)


def _linked(seen, url):
    """A job that is made anew gives its numbers out again, so one address may stand for several builds."""
    return [build for build in seen.builds if url.endswith(f"/{build.path}")]


def _had_failed(seen, build, at):
    if any(failure.at <= at for failure in seen.failures_of(build)):
        return True
    ended = [child for child in build.children if not child.building and child.ended_at <= at]
    return any(child.result != "SUCCESS" for child in ended) or any(one.cancelled for one in build.triggered)


def check_check_runs(seen):
    """What has failed so far never takes the place of a check run's final report."""
    for check in seen.repo.check_runs:
        is_overwritten = check.status == "completed" and "is under way" in check.title
        require(not is_overwritten, "check runs", f"{check.name} is completed, but says: {check.title}")
