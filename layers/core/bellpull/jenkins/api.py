"""The HTTP client for one Jenkins server."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import quote

from bellpull.aws.secrets import Secrets
from bellpull.config import Server
from bellpull.http import (
    MAX_RESPONSE_BYTES,
    Http,
    Model,
    OutcomeUnknown,
    Rejected,
    Response,
    ServiceError,
    Unavailable,
)
from bellpull.jenkins import models
from bellpull.records.observations import CELL_SEPARATOR, Build, Fault, FaultCause, QueueItem
from bellpull.telemetry import emit_metric

#: Jenkins's `builds` holds this many of a job's newest builds.
PAGE = 100
_QUEUE = "/queue/api/json"
_FAULT_BY_STATUS: dict[int, FaultCause] = {
    400: "parameters",
    401: "credentials",
    403: "permission",
    404: "no-job",
    409: "disabled",
}


class JenkinsRejected(Rejected):
    """Jenkins refused, or would, although it is up. `fault` gives the reason."""

    def __init__(self, cause: FaultCause, detail: str = "", status: int = 0) -> None:
        super().__init__(f"Jenkins: {cause} {detail}".strip(), status)
        self.fault = Fault(cause=cause, detail=detail)


class JenkinsStarting(Unavailable):
    """Jenkins answered 503, as it does while it starts. A proxy may say so of a request that it passed on."""


def fault_of(error: ServiceError) -> Fault:
    return error.fault if isinstance(error, JenkinsRejected) else Fault(cause="unreachable")


def job_path(job: str) -> str:
    """Returns the path of a job's page: `folder/name` becomes `/job/folder/job/name`."""
    job, _, cell = job.partition(CELL_SEPARATOR)
    path = "".join(f"/job/{quote(name, safe='')}" for name in job.split("/"))
    return f"{path}/{quote(cell, safe='=,')}" if cell else path


class Jenkins:
    """Every address is built here, because those that Jenkins returns may name a host that is not its own.

    `server` is None if the server has left the configuration. Every call is then rejected.
    """

    def __init__(self, name: str, server: Server | None, secrets: Secrets, http: Http) -> None:
        self._name = name
        self._server = server
        self._secrets = secrets
        self._http = http

    @property
    def server(self) -> Server:
        if not self._server:
            raise JenkinsRejected("no-server", self._name)
        return self._server

    def link(self, job: str, number: int) -> str:
        """Returns the address at which people open the build."""
        return f"{self.job_url(job)}{number}/"

    def job_url(self, job: str) -> str:
        return f"{self.server.public_url or self.server.url}{job_path(job)}/"

    def job(self, job: str) -> models.Job:
        return self.get(f"{job_path(job)}/api/json", models.Job, tree=models.JOB_TREE)

    def trigger(self, job: str, parameters: dict[str, str], has_parameters: bool = True) -> int:
        """Asks for a build with these parameters, and returns the id of its queue item.

        `has_parameters` says whether the job declares any. If that is wrong, Jenkins answers 400.
        """
        path = f"{job_path(job)}/{'buildWithParameters' if has_parameters else 'build'}"
        with self.open("POST", path, params={"delay": "0sec"}, data=parameters) as response:
            if item := re.search(r"/queue/item/(\d+)", response.headers.get("Location", "")):
                return int(item[1])
        if response.status == 302:
            raise JenkinsRejected("vetoed")
        raise OutcomeUnknown(f"POST {path}: {response.status} with no queue item")

    def scan(self, project: str) -> None:
        """Asks a multibranch project to look for new pull requests and branches. That takes a while."""
        with self.open("POST", f"{job_path(project)}/build", params={"delay": "0sec"}):
            pass

    def queue(self) -> list[QueueItem]:
        found = self.get(_QUEUE, models.Queue, tree=f"items[{models.ITEM_TREE}]")
        return [item.to_observation() for item in found.items]

    def queue_item(self, id: int) -> QueueItem | None:
        item = self.find(f"/queue/item/{id}/api/json", models.Item, tree=models.ITEM_TREE)
        return item.to_observation() if item else None

    def is_own_user_among(self, user_ids: Iterable[str]) -> bool:
        """Returns whether one of these users is the one that Bellpull signs in as."""
        ids = {user_id.casefold() for user_id in user_ids}
        login = self._credentials(fresh=False)[0].decode()
        return login.casefold() in ids or self._user_id.casefold() in ids

    @cached_property
    def _user_id(self) -> str:
        """A security realm may give the user another id than the name that we sign in with."""
        me = self.find("/me/api/json", models.User, tree="id")
        return me.id if me else ""

    def page_of_builds(self, job: str, page: int) -> list[models.Build]:
        """Returns builds, newest first. Any page but page 0 is costly for Jenkins, as `history` explains."""
        field = "allBuilds" if page else "builds"
        tree = f"{field}[{models.BUILD_TREE}]{{{page * PAGE},{(page + 1) * PAGE}}}"
        found = self.get(f"{job_path(job)}/api/json", models.Builds, tree=tree)
        return found.all_builds if page else found.builds

    def build(self, job: str, number: int | str) -> models.Build | None:
        """Returns None if there is no such build. `number` may be a permalink, such as `lastBuild`."""
        return self.find(f"{job_path(job)}/{number}/api/json", models.Build, tree=models.BUILD_TREE)

    def to_observation(self, job: str, builds: Iterable[models.Build]) -> list[Build]:
        return [build.to_observation(self.link(job, build.number)) for build in builds]

    def cancel(self, queue_id: int) -> None:
        """Cancels a queue item. The response proves nothing: 500 only means that the item has left."""
        with self.open("POST", "/queue/cancelItem", tolerate=(404, 500), params={"id": queue_id}):
            pass

    def signal(self, job: str, number: int, signal: str) -> None:
        """Sends `stop`, `term` or `kill` to a build. Jenkins responds alike whether or not it ends."""
        if signal != "stop":
            # Any other kind of build answers `term` and `kill` just as a Pipeline does, and runs on.
            build = self.build(job, number)
            signal = signal if build and build.is_pipeline else "stop"
        with self.open("POST", f"{job_path(job)}/{number}/{signal}", tolerate=(404,)):
            pass

    def get(self, path: str, shape: type[Model], **query: Any) -> Model:
        with self.open("GET", path, params=query) as response:
            response.body = response.read(MAX_RESPONSE_BYTES)
        return response.parsed(shape)

    def find(self, path: str, shape: type[Model], **query: Any) -> Model | None:
        """Works like `get`, but returns None for a 404."""
        try:
            return self.get(path, shape, **query)
        except JenkinsRejected as rejection:
            if rejection.status == 404:
                return None
            raise

    def find_first(self, shapes: Mapping[str, type[Model]], **query: Any) -> tuple[str, Model] | None:
        """Returns the first of these paths that Jenkins has, with its answer. It is for plugins' pages.

        Some of the paths are bound to be missing, so Jenkins is checked only if all of them are.
        """
        for path, shape in shapes.items():
            with self._authenticated("GET", path, {"params": query}) as response:
                if response.status == 404:
                    continue
                _raise_for_status(response.status, (), "GET", path)
                response.body = response.read(MAX_RESPONSE_BYTES)
            return path, response.parsed(shape)
        self._confirm_that_jenkins_answers()
        return None

    @contextmanager
    def open(
        self, method: str, path: str, tolerate: tuple[int, ...] = (), **arguments: Any
    ) -> Iterator[Response]:
        """Sends a request, and raises for any error status that is not in `tolerate`.

        A 404 is believed only if it comes again after Jenkins itself has been seen to answer.
        """
        with self._authenticated(method, path, arguments) as response:
            if response.status != 404:
                _raise_for_status(response.status, tolerate, method, path)
                yield response
                return
        self._confirm_that_jenkins_answers()
        with self._authenticated(method, path, arguments) as response:
            _raise_for_status(response.status, tolerate, method, path)
            yield response

    def _confirm_that_jenkins_answers(self) -> None:
        """An ingress with no back end answers 404 to everything. Jenkins always has a queue."""
        try:
            with self._authenticated("GET", _QUEUE, {"params": {"tree": "items[id]{0,1}"}}) as response:
                _raise_for_status(response.status, (404,), "GET", _QUEUE)
                response.body = response.read(MAX_RESPONSE_BYTES)
            if response.status == 404:
                raise Unavailable(f"{self.server.url} answers 404 to everything. Is Jenkins behind it?")
            response.parsed(models.Queue)
        except Unavailable as error:
            # Whatever became of this read, the request that got the 404 had no effect.
            raise Unavailable(str(error)) from None

    @contextmanager
    def _authenticated(self, method: str, path: str, arguments: dict[str, Any]) -> Iterator[Response]:
        """After a 401, the request is sent once more, in case the credentials were just rotated."""
        url, timeout = self.server.url + path, self.server.timeout_seconds
        for fresh in (False, True):
            with self._http.open(
                method, url, timeout, auth=self._credentials(fresh), **arguments
            ) as response:
                if response.status != 401 or fresh:
                    yield response
                    return

    def _credentials(self, fresh: bool) -> tuple[bytes, bytes]:
        entry = self._secrets.get("jenkins", fresh).get(self._name)
        entry = entry if isinstance(entry, dict) else {}
        return str(entry.get("user", "")).strip().encode(), str(entry.get("token", "")).strip().encode()


def _raise_for_status(status: int, tolerate: tuple[int, ...], method: str, path: str) -> None:
    if status in tolerate:
        return
    message = f"{method} {path}: {status}"
    if status == 503:
        raise JenkinsStarting(message)
    if status == 429:
        raise Unavailable(message)
    if status >= 500 or status == 408:
        raise OutcomeUnknown(message)
    if status in (401, 403):
        emit_metric("CredentialsRefused", by="jenkins")
    if status >= 400:
        raise JenkinsRejected(_FAULT_BY_STATUS.get(status, "permission"), status=status)
    # A read that is redirected has met a login page, or used `http` where `https` is wanted.
    if status >= 300 and method == "GET":
        raise JenkinsRejected("redirected", status=status)
