"""Builds logs that can be read from any offset without being held in memory, and serves them."""

import html
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from itertools import chain

from werkzeug.exceptions import InternalServerError
from werkzeug.wrappers import Request, Response

from bellpull_cli.standins.jenkins.builds import Build
from bellpull_cli.standins.jenkins.causes import Cause
from bellpull_cli.standins.jenkins.outcomes import HugeLog, Stage, Step
from bellpull_cli.standins.jenkins.scheduler import QueueItem
from bellpull_cli.standins.jenkins.tree import dumps

#: This is a console note: hidden markup that Jenkins embeds in a raw log.
NOTE = "\x1b[8mha:////4Lq0c3RhbmQtaW4gY29uc29sZSBub3Rl\x1b[0m"

_NOTES = re.compile(rb"\x1b\[8mha:.*?\x1b\[0m")
_LINK_NOTE = re.compile(r"\x1b\[8mha:////link([\w+/=]+)\x1b\[0m")
_FILLER = (b"compiling, linking and testing, at length ".ljust(63, b".") + b"\n") * 1024
# Each kind of parent logs one line as a child starts, and another as it ends.
_CHILD_LINES = {
    "freestyle": ("{build} started.\n", "{build} completed. Result was {result}\n"),
    "matrix": ("Triggering {job}\n", "{job} completed with result {result}\n"),
    "multijob": (
        "Starting build job {job}.\n",
        "Finished Build : {label} of Job : {job} with status : {result}\n",
    ),
}
_LINES_WHILE_RUNNING = 10_000
_BOUNDARY = "6b1c0f0e-5d0b-4f4e-9a57-stand-in"


class Text:
    """A log that is made of pieces, and whose filler is generated as it is read."""

    def __init__(self, pieces: Iterable[str | HugeLog]) -> None:
        # A number stands for that many bytes of filler.
        self._parts: list[bytes | int] = []
        for piece in pieces:
            if isinstance(piece, HugeLog):
                tail = piece.tail.encode()
                self._parts += [max(0, piece.size - len(tail)), tail]
            else:
                self._parts.append(piece.encode())
        self.size = sum(part if isinstance(part, int) else len(part) for part in self._parts)

    def raw(self, start: int = 0) -> Iterator[bytes]:
        """Yields the log's bytes from an offset, with Jenkins's console notes."""
        for part in self._parts:
            size = part if isinstance(part, int) else len(part)
            if start < size:
                if isinstance(part, int):
                    yield from _filler(size - start)
                else:
                    yield part[start:]
            start = max(0, start - size)

    def plain(self, start: int = 0) -> Iterator[bytes]:
        """Yields the log's bytes from an offset, without Jenkins's console notes."""
        return (_NOTES.sub(b"", chunk) if b"\x1b" in chunk else chunk for chunk in self.raw(start))

    def next_line(self, offset: int) -> int:
        """Returns the first start of a line at or after `offset`, or `offset` if there is none."""
        if offset <= 0:
            return 0
        position = offset
        for chunk in self.raw(offset - 1):
            if (found := chunk.find(b"\n")) >= 0:
                return position + found
            position += len(chunk)
        return offset


def _filler(size: int) -> Iterator[bytes]:
    # The partial block comes first, so that the filler ends with a whole line and the tail starts a new one.
    blocks, rest = divmod(size, len(_FILLER))
    if rest:
        yield _FILLER[-rest:]
    for _ in range(blocks):
        yield _FILLER


def lines(log: str | HugeLog) -> list[str | HugeLog]:
    """Returns the log as pieces for a `Text`, with a line end added if it lacks one."""
    end = log.tail if isinstance(log, HugeLog) else log
    return [log, "\n"] if end and not end.endswith("\n") else [log]


def _link(path: str, text: str) -> str:
    """Returns `text` after a note that makes it a link. The note holds the address and the text's length."""
    payload = b64encode(f"{len(text)} /{path}".encode()).decode()
    return f"\x1b[8mha:////link{payload}\x1b[0m{text}"


def to_html(raw: bytes) -> str:
    """Returns a piece of a raw log as HTML, with its links."""

    def escaped(text: str) -> str:
        return html.escape(_NOTES.sub(b"", text.encode()).decode(), quote=False)

    first, *rest = _LINK_NOTE.split(raw.decode(errors="replace"))
    pieces = [escaped(first)]
    for payload, text in zip(rest[::2], rest[1::2], strict=True):
        length, href = b64decode(payload).decode().split(" ", 1)
        label, after = text[: int(length)], text[int(length) :]
        pieces.append(f"<a href='{href}' class='model-link'>{escaped(label)}</a>{escaped(after)}")
    return "".join(pieces)


def _build_step_lines(item: QueueItem) -> Iterator[str]:
    yield f"Scheduling project: {_link(item.job.path, item.job.display_name)}\n"
    child = item.build
    if child is None or not item.awaited:
        return
    yield f"Starting building: {_link(child.path, child.display_name)}\n"
    if child.end is not None:
        yield f"Build {_link(child.path, child.display_name)} completed: {child.outcome}\n"


def step_lines(step: Step) -> list[str | HugeLog]:
    """Returns a step's log as `lines` does, after the lines that a `build` step writes by itself."""
    if step.child is None:
        return lines(step.log)
    return [*_build_step_lines(step.child), *lines(step.log)]


def _steps(stages: Iterable[Stage]) -> Iterator[Step]:
    for stage in stages:
        yield from stage.all_steps
        yield from _steps(stage.children)


def _child_lines(build: Build) -> Iterator[str]:
    """Yields what a parent logs of its children, other than in the steps of its stages."""
    if build.job.kind == "pipeline":
        in_stages = {step.child for step in _steps(build.stages)}
        for item in build.triggered:
            if item not in in_stages:
                yield from _build_step_lines(item)
        return
    for child in build.children:
        started, ended = _CHILD_LINES.get(build.job.kind, _CHILD_LINES["freestyle"])
        links = {
            "job": _link(child.job.path, child.job.display_name),
            "build": _link(child.path, child.display_name),
            "label": _link(child.path, child.label),
        }
        yield started.format(**links)
        if child.end is not None:
            yield ended.format(result=child.outcome, **links)


def _stage_output(stages: Iterable[Stage]) -> Iterator[str | HugeLog]:
    for stage in stages:
        yield f"{NOTE}[Pipeline] {{ ({stage.name})\n"
        for step in stage.all_steps:
            yield from step_lines(step)
        yield from _stage_output(stage.children)


def _cause_line(cause: Cause) -> str:
    """Returns a cause's line of the console, in which a note links the user or the build."""
    if cause.by is None and cause.build is None:
        return f"{cause.description}\n"
    words, _, linked = cause.description.rpartition(" ")
    return f"{words} {NOTE}{linked}\n"


def console(build: Build) -> Text:
    pieces: list[str | HugeLog] = [_cause_line(cause) for cause in build.causes]
    pieces += _child_lines(build)
    pieces += _stage_output(build.stages)
    pieces += lines(build.log)
    if build.aborted_by is not None:
        pieces.append(f"Aborted by {NOTE}{build.aborted_by}\n")
    if build.superseded_by:
        pieces.append(f"Superseded by {NOTE}#{build.superseded_by.number}\n")
    if build.end is not None:
        pieces.append(f"Finished: {build.outcome}\n")
    return Text(pieces)


def progressive(build: Build, request: Request) -> Response:
    """Serves a build's `logText/progressiveText`."""
    return progressive_text(console(build), build.end is None, build.job.jenkins.version, request)


def progressive_text(text: Text, running: bool, jenkins_version: str, request: Request) -> Response:
    start = int(request.args.get("start", "0"))
    if start > text.size:
        # Jenkins takes it that the log was rolled over.
        start = 0
    version = tuple(map(int, jenkins_version.split(".")))
    if version >= (2, 534) and request.headers.get("Accept", "").startswith("multipart/form-data"):
        if start < 0:  # A negative start counts from the end.
            start = text.next_line(text.size + start)
        return _multipart(text, start, running)
    if start < 0:
        raise InternalServerError
    chunks = _limit_lines(text.raw(start)) if running else text.raw(start)
    body = (chunk.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for chunk in chunks)
    headers = {"X-Text-Size": str(text.size)} | ({"X-More-Data": "true"} if running else {})
    return Response(body, headers=headers, mimetype="text/plain")


def _limit_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    lines_left = _LINES_WHILE_RUNNING
    for chunk in chunks:
        count = chunk.count(b"\n")
        if count >= lines_left:
            yield b"\n".join(chunk.split(b"\n", lines_left)[:lines_left]) + b"\n"
            return
        lines_left -= count
        yield chunk


def _multipart(text: Text, start: int, running: bool) -> Response:
    def opening(name: str, content_type: str) -> bytes:
        return (
            f"--{_BOUNDARY}\r\nContent-Disposition: form-data;name={name}\r\n"
            f"Content-Type: {content_type};charset=utf-8\r\n\r\n"
        ).encode()

    meta = dumps({"completed": not running, "start": start, "end": text.size})
    body = chain(
        [opening("text", "text/plain")],
        text.plain(start),
        [b"\r\n", opening("meta", "application/json"), f"{meta}\r\n--{_BOUNDARY}--".encode()],
    )
    return Response(body, content_type=f"multipart/form-data;boundary={_BOUNDARY};charset=utf-8")
