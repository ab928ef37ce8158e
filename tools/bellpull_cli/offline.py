"""`parse` and `check`: the commands that need no service."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, NamedTuple, NoReturn

import typer

from bellpull.commands.errors import CommandError
from bellpull.commands.grammar import Grammar
from bellpull.commands.parse import parse as parse_comment
from bellpull.config import Config, ConfigError, load
from bellpull.config_file import decode
from bellpull.markers import is_marked

from . import flag_warning


def parse(
    file: Annotated[Path | None, typer.Argument(help="The comment. Standard input if left out.")] = None,
    config: Annotated[Path | None, typer.Option(help="Use this configuration's flags and prefix.")] = None,
    repo: Annotated[str | None, typer.Option(help="Which repository, if their commands differ.")] = None,
) -> None:
    """Print, as JSON, what a comment would do."""
    if repo and not config:
        _fail("--repo picks a repository from a configuration. Add --config.")
    try:
        grammar, uncarried_flags = _repo_grammar(load(config), repo) if config else _RepoGrammar(Grammar())
        body = _read_comment(file)
        command = None if is_marked(body) else parse_comment(body, grammar)
    except (CommandError, ConfigError) as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{file}: cannot be read: {error.strerror}.")
    except UnicodeDecodeError:
        _fail("The comment is not UTF-8 or UTF-16 text. Save it as UTF-8.")
    result: dict[str, Any] = {"command": command.verb if command else None}
    if command:
        for flag, _ in grammar.flags_of(command):
            if flag.name in uncarried_flags:
                _fail(f"No Jenkins parameter carries `--{flag.name}`, so it is refused. {flag_warning.FIX}")
        result |= {"options": command.options, "partial": command.partial}
        if command.pipelines:
            result["pipelines"] = command.pipelines
        if command.only_failed:
            result["only_failed"] = True
    print(json.dumps(result))


def check(config: Annotated[Path, typer.Option(help="The configuration file.")]) -> None:
    """Validate a configuration offline, and print the effective settings as JSON."""
    try:
        loaded = load(config)
    except ConfigError as error:
        print(error, file=sys.stderr)
        raise typer.Exit(1) from None
    settings = loaded.model_dump(mode="json")
    for name, repo in loaded.repos.items():
        for flag in repo.ineffective_flags:
            del settings["repos"][name]["flags"][flag]
    print(json.dumps(settings, indent=2))
    for name, repo in loaded.repos.items():
        if warning := flag_warning.warning(repo):
            print(f'{config}: warning: repos."{name}": {warning} {flag_warning.FIX}', file=sys.stderr)


def _read_comment(file: Path | None) -> str:
    if file is None or str(file) == "-":
        return decode(sys.stdin.buffer.read())
    return decode(file.read_bytes())


class _RepoGrammar(NamedTuple):
    grammar: Grammar
    #: The flags that are refused because no Jenkins parameter carries them.
    uncarried_flags: tuple[str, ...] = ()


def _repo_grammar(config: Config, name: str | None) -> _RepoGrammar:
    """Returns the named repository's grammar. With no name, all repositories must have the same one."""
    grammars = [_RepoGrammar(repo.grammar, repo.ineffective_flags) for repo in config.repos_named(name)]
    if not grammars or any(grammar != grammars[0] for grammar in grammars):
        raise ConfigError(f"Choose a repository with --repo: {', '.join(config.repos)}.")
    return grammars[0]


def _fail(message: str) -> NoReturn:
    print(json.dumps({"error": message}))
    raise typer.Exit(1)
