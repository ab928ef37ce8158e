"""`explain`: shows offline what a failure report would make of a log."""

import codecs
import errno
import io
import json
import sys
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, BinaryIO, NamedTuple, NoReturn

import typer

from bellpull.config import Config, ConfigError, Repo, load

from .operating.escaping import escape_controls

_CHUNK_BYTES = 1 << 20
#: The bytes of a character in UTF-32, which also suffice to tell the encoding.
_WIDEST_CHARACTER = 4
_STANDARD_INPUT = "-"
#: The first bytes of a gzip file and of a zip file.
_COMPRESSED = (b"\x1f\x8b", b"PK\x03\x04")


class _Explanation(NamedTuple):
    file: str
    excerpt: str
    cause: str
    infrastructure: bool


def explain(
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...", help="The logs. Standard input if left out.")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="Use this configuration's patterns.")] = None,
    repo: Annotated[str | None, typer.Option(help="Which repository, if their patterns differ.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
) -> None:
    """Show the cause and the excerpt that a failure report would pick from a log."""
    if repo and not config:
        _fail("--repo picks a repository from a configuration. Add --config.")
    try:
        settings = _choose_repo(load(config), repo) if config else Repo.model_construct()
    except ConfigError as error:
        _fail(str(error))
    files = files or [_STANDARD_INPUT]
    has_failed = False
    for file in files:
        try:
            explanation = _explain(file, _read_log(file), settings)
        except OSError as error:
            has_failed = True
            problem = f"cannot be read: {error.strerror}."
            typer.echo(escape_controls(f"{file}: {problem}"), err=True)
            if as_json:
                print(json.dumps({"file": file, "error": problem}))
            continue
        if as_json:
            print(json.dumps(explanation._asdict()))
        else:
            for line in _as_text(explanation, with_name=len(files) > 1):
                typer.echo(escape_controls(line.expandtabs()))
    raise typer.Exit(int(has_failed))


def _explain(file: str, log: str, repo: Repo) -> _Explanation:
    """Each file gets new time limits for its patterns, as each report does."""
    from bellpull.replies.redaction import Redactor
    from bellpull.rules.excerpts import Excerpter

    excerpter = Excerpter(repo, Redactor((), repo.redact))
    excerpt = excerpter.of_log(log)
    return _Explanation(file, excerpt.text, excerpt.cause, excerpter.is_infrastructure(log, excerpt))


def _choose_repo(config: Config, name: str | None) -> Repo:
    """Returns the named repository. With no name, all repositories must have the same patterns."""
    repos = config.repos_named(name)
    patterns = {
        (repo.error_patterns, repo.noise_patterns, repo.infrastructure, repo.redact) for repo in repos
    }
    if len(patterns) != 1:
        raise ConfigError(f"Choose a repository with --repo: {', '.join(config.repos)}.")
    return repos[0]


def _read_log(file: str) -> str:
    if file == _STANDARD_INPUT:
        return _tail(sys.stdin.buffer)
    with Path(file).open("rb") as stream:
        return _tail(stream)


def _tail(stream: BinaryIO) -> str:
    """Returns as much of the end as the poller reads, measured in UTF-8 whatever the file's encoding."""
    from bellpull.rules.excerpts import MAX_LOG_BYTES

    start = stream.read(_WIDEST_CHARACTER)
    if start.startswith(_COMPRESSED):
        raise OSError(errno.EINVAL, "It is compressed. Unpack it first")
    if stream.seekable():
        # What is skipped is a whole number of characters, and leaves more than is kept in any encoding.
        here = stream.tell()
        characters = (stream.seek(0, io.SEEK_END) - here) // _WIDEST_CHARACTER
        stream.seek(here + max(characters - MAX_LOG_BYTES - 1, 0) * _WIDEST_CHARACTER)
    chunks = chain([start], iter(partial(stream.read, _CHUNK_BYTES), b""))
    tail, was_cut = b"", False
    for text in codecs.iterdecode(chunks, json.detect_encoding(start), errors="replace"):
        tail += text.encode()
        was_cut |= len(tail) > MAX_LOG_BYTES
        tail = tail[-MAX_LOG_BYTES:]
    # The first line of a cut log may begin with half of a secret.
    return b"".join(tail.splitlines(keepends=True)[1:] if was_cut else [tail]).decode()


def _as_text(explanation: _Explanation, with_name: bool) -> Iterator[str]:
    if with_name:
        yield f"==> {explanation.file} <=="
    yield f"Cause: {explanation.cause or '(none found)'}"
    if explanation.infrastructure:
        yield "The log matches an `infrastructure` pattern."
    yield ""
    yield from explanation.excerpt.splitlines()
    if with_name:
        yield ""


def _fail(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(1)
