"""Finds the orphans of a run: the child builds that go on after the run's own build was stopped.

Stopping a build normally stops the children that it waits for. A hard kill runs no clean-up, so it leaves
even those running or waiting in the queue.
"""

from collections.abc import Callable
from dataclasses import replace

from bellpull.deadline import Deadline
from bellpull.http import ServiceError
from bellpull.jenkins.api import Jenkins
from bellpull.jenkins.cached_queue import CachedQueue
from bellpull.jenkins.child_jobs import is_among
from bellpull.jenkins.children import SearchTime, find_family, is_forwarded
from bellpull.jenkins.family import Family, Member, parents_in
from bellpull.jenkins.links import Link
from bellpull.jenkins.servers import Servers, SideBySide, on_server, one_by_one, server_of
from bellpull.records.observations import Build, BuildRef, JenkinsSnapshot, Origin, QueueItem, same_job
from bellpull.records.run import Run
from bellpull.telemetry import logger

#: Children are read only while this much time is left, so that what it has found can still be stopped.
_SECONDS_TO_SEARCH = 25
#: How long the search is repeated for a list of steps, or for a build that shows no sign of children.
_RETRY_SECONDS = 120


def with_orphans(
    servers: Callable[[str], Jenkins],
    run: Run,
    snapshot: JenkinsSnapshot,
    queue: CachedQueue,
    deadline: Deadline | None = None,
    side_by_side: SideBySide = one_by_one,
) -> JenkinsSnapshot:
    """Adds to the snapshot the children, running or queued, of the run's unwanted builds that have ended."""
    reach = Servers(servers, run.plan.server, side_by_side)
    parents = [build for build in snapshot.builds if build.result and _is_unwanted(run, build)]
    if not parents:
        # A parent that is gone may have lost its number to another build, so only known children count.
        return replace(
            snapshot, orphans=tuple(ref for ref in run.orphans if _may_be_running(reach, run, ref))
        )

    # Queues are read before builds, so that no child can slip from the one to the other unseen.
    queues = {"": _items(queue.items)}
    for server in sorted({server_of(job) for job in run.plan.child_jobs} - {""}):
        queues[server] = _items(servers(server).queue)
    # A repeated trigger gives two builds one id. While either is wanted, the id marks no child as unwanted.
    run_ids = {build.run_id for build in parents}
    run_ids -= {build.run_id for build in snapshot.builds if not _is_unwanted(run, build)}
    # The stopped builds themselves are always read, or a late tick would take them for childless.
    time = SearchTime(deadline, seconds_for_roots=0, seconds_for_children=_SECONDS_TO_SEARCH)
    family = find_family(reach, run.plan, parents, run_ids, time)
    unwanted = _Unwanted(run, family, run_ids)

    orphans = [(child.job, child.number) for child in unwanted.children if not child.result]
    is_unread = _is_unread(run, family, snapshot.began, has_unread_queue=None in queues.values())
    is_unread = is_unread or unwanted.has_a_hidden_child()
    seen = {(child.job, child.number) for child in family.children}
    unseen = (orphan for orphan in run.orphans if orphan not in seen)
    orphans += [orphan for orphan in unseen if is_unread or _may_be_running(reach, run, orphan)]
    queued = [
        (server, item)
        for server, items in queues.items()
        for item in items or ()
        if unwanted.has(server, item)
    ]
    return replace(
        snapshot,
        items=(*snapshot.items, *(item for server, item in queued if not server)),
        remote_items=tuple((server, item.id) for server, item in queued if server),
        orphans=tuple(orphans),
        children_unread=is_unread,
    )


class _Unwanted:
    """The part of a family that serves only the stopped builds.

    Identical requests share one queue item, so a child may serve another parent or a person too. It is then
    left alone, together with its own children.
    """

    def __init__(self, run: Run, family: Family, run_ids: set[str | None]) -> None:
        self._run = run
        self._family = family
        self._run_ids = run_ids
        self._members = {root.key: root for root in family.roots}
        # A child with several parents may come before one of them.
        while found := [child for child in family.children if self._is_newly_unwanted(child)]:
            self._members.update((child.key, child) for child in found)
        self.children = [child for child in family.children if child.key in self._members]

    def has(self, server: str, item: QueueItem) -> bool:
        """Returns whether a queue item on this server would become an unwanted child."""
        job = on_server(server, item.job) if item.job else None
        is_of_a_child_job = job is not None and is_among(job, self._run.plan.child_jobs)
        if server and is_forwarded(item.run_id, item.origin, self._run_ids):
            return is_of_a_child_job
        if not self._serves_only_the_unwanted(item.origin, server):
            return False
        parents = (self._members[key] for key in parents_in(item.origin, server))
        return is_of_a_child_job or any(self._has_asked_for(parent, job, item) for parent in parents)

    def has_a_hidden_child(self) -> bool:
        """Returns whether a child may run that Jenkins denies having, as it does without Job/Read."""
        return any(
            self._is_hidden(parent, link) for parent in self._members.values() for link in parent.links
        )

    def _is_hidden(self, parent: Member, link: Link) -> bool:
        if link.result or self._cleans_up(link) or not self._family.is_missing(link):
            return False
        if not link.may_be_a_display_name:
            return True
        # The child may have been found by its job's real name, in the queue or through `child_jobs`.
        return link.number not in (None, *(child.number for child in parent.unlinked_children))

    def _is_newly_unwanted(self, child: Member) -> bool:
        if child.key in self._members or not child.record or self._is_a_clean_up(child):
            return False
        server, origin = server_of(child.job), child.record.origin
        if server and is_forwarded(child.record.run_id, origin, self._run_ids):
            return True
        return self._serves_only_the_unwanted(origin, server)

    def _serves_only_the_unwanted(self, origin: Origin, server: str) -> bool:
        parents = parents_in(origin, server)
        if not parents or origin.has_non_upstream_causes:
            return False
        return all(key in self._members for key in parents)

    def _has_asked_for(self, parent: Member, job: str | None, item: QueueItem) -> bool:
        """Returns whether the item is part of the parent's work, and not its clean-up. A cell has no job."""
        if parent.is_matrix or job is None:
            return parent.is_matrix and job is None
        links = [link for link in parent.links if same_job(job, link.job)]
        if parent.is_multijob:
            # A phase is listed only once it has started, but by default it inherits the run's id.
            return any(link.is_phase for link in links) if links else item.run_id in self._run_ids
        # A link that leads nowhere may have this job's display name.
        links = links or [link for link in parent.links if not link.number and self._family.is_missing(link)]
        return any(not self._cleans_up(link) for link in links)

    def _is_a_clean_up(self, child: Member) -> bool:
        parent, cancel = child.parent, self._run.cancel
        if not parent or not cancel or not child.record or is_among(child.job, self._run.plan.child_jobs):
            return False
        links = [link for link in parent.links if child in parent.children_at(link)]
        if not links:
            return False
        if parent.is_matrix or parent.is_multijob:
            return not any(link.is_phase for link in links) and child.record.timestamp / 1000 > cancel.at
        return all(map(self._cleans_up, links))

    def _cleans_up(self, link: Link) -> bool:
        """A `post` block may hand its clean-up to a build that it does not wait for. That must run."""
        cancel = self._run.cancel
        return cancel is not None and link.detached_at is not None and link.detached_at > cancel.at


def _is_unwanted(run: Run, build: Build) -> bool:
    """Returns whether the build was to be stopped, or is a second one from a repeated trigger."""
    if build.shared or any(build.number == retried.number for retried in run.retried):
        return False
    if run.interrupted or (run.build and build.number != run.build.number):
        return True
    if run.cancel:
        return not _ended_by_itself(build, before=run.cancel.at)
    return not run.build and run.outcome is not None


def _ended_by_itself(build: Build, before: float) -> bool:
    return build.result not in (None, "ABORTED") and build.started_at + build.seconds <= before


def _items(read: Callable[[], list[QueueItem]]) -> list[QueueItem] | None:
    try:
        return read()
    except ServiceError as error:
        logger.warning("A queue could not be read", extra={"error": str(error)})
        return None


def _is_unread(run: Run, family: Family, now: float, has_unread_queue: bool) -> bool:
    """Returns whether a child may be running unseen."""
    if family.unread_jobs or family.unread_builds:
        return True
    # A job that is not found has no builds, unless one of them was seen running.
    if any(job in family.missing_jobs for job, _ in run.orphans):
        return True
    has_links = any(member.links for member in family.members.values())
    was_stopping_a_child = run.orphans or (run.children_in_doubt and run.stopping)
    may_have_children = bool(run.plan.child_jobs or family.children or has_links or was_stopping_a_child)
    if may_have_children and (has_unread_queue or not family.is_listed):
        return True
    # The steps of a huge Pipeline may never be readable in time, and its kills must still be confirmed.
    stopped_at = run.outcome.at if run.outcome else now
    if now >= stopped_at + _RETRY_SECONDS or not (may_have_children or run.cancel):
        return False
    lacks_steps = any(member.lacks_steps or member.graph_view_failed for member in family.members.values())
    return lacks_steps or not family.is_listed


def _may_be_running(servers: Servers, run: Run, orphan: BuildRef) -> bool:
    job, number = orphan
    jenkins, path = servers.locate(job)
    try:
        build = jenkins.build(path, number)
    except ServiceError:
        return True
    if not build or build.final_result:
        return False
    if server_of(job) and is_forwarded(build.run_id, build.origin, run.ids):
        return True
    # A recreated job may have given the number to a build that is nobody's child, or another run's.
    return bool(build.upstream) and (not build.run_id or build.run_id in run.ids)
