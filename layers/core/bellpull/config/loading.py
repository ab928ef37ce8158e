"""Validates the expanded document, and words each mistake as file, key and fix."""

import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bellpull import config_file
from bellpull.commands.flags import Flag, Rule
from bellpull.commands.similarity import nearest
from bellpull.config.consistency import inconsistencies
from bellpull.config.mistakes import KeyPath, Mistake
from bellpull.config.model import Config, GitHub, Pipeline, Repo, ReusePipeline, Server
from bellpull.config.shorthand import expand
from bellpull.config_file import ConfigError
from bellpull.value import Setting

_EXPECTED = {
    "bool": "true or false",
    "tuple": 'a list, such as ["a", "b"]',
    "string": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "dict": "a table",
    "model": "a table",
}
_EXAMPLES = {"jenkins": "[jenkins.main] with a url", "repos": '[repos."owner/name"] with a job'}
#: By their path with the user's own names left out.
_TABLES: dict[str, type[Setting]] = {
    "": Config,
    "github": GitHub,
    "jenkins": Server,
    "repos": Repo,
    "repos.access": Rule,
    "repos.reuse_pipeline": ReusePipeline,
    "repos.flags": Flag,
    "repos.flags.access": Rule,
    "repos.pipelines": Pipeline,
}


class _Services(Setting):
    """Checked first, because a job's URL is read against the servers."""

    jenkins: dict[str, Server]


def load(path: Path) -> Config:
    return from_document(config_file.read(path), str(path))


def from_document(document: dict[str, Any], source: str = "bellpull.toml") -> Config:
    try:
        if "jenkins" in document:
            _Services.model_validate({"jenkins": document["jenkins"]})
        config = Config.model_validate(expand(document))
    except Mistake as mistake:
        mistakes = [mistake]
    except ValidationError as error:
        mistakes = [_mistake(detail) for detail in error.errors()]
    else:
        mistakes = list(inconsistencies(config))
        if not mistakes:
            return config
    raise ConfigError("\n".join(dict.fromkeys(mistake.worded(source, document) for mistake in mistakes)))


def _mistake(detail: ErrorDetails) -> Mistake:
    """Never from the error's `input`, which may be a secret."""
    path, kind = detail["loc"], detail["type"]
    if kind == "extra_forbidden":
        return Mistake(path, _unknown_key(path))
    if kind == "missing":
        return Mistake(path, "is missing. Add " + _EXAMPLES.get(str(path[-1]), f'{path[-1]} = "…"'))
    if path[2:5:2] == ("flags", "partial"):
        return Mistake(path[:5], "must be true, false or a list of values")
    if path == ("jenkins", "url"):
        return Mistake(path, "belongs to a named server. Head its table [jenkins.main]")
    if expected := _EXPECTED.get(kind.split("_")[0]):
        each = "hold only" if isinstance(path[-1], int) else "be"
        return Mistake(path, f"must {each} {expected}")
    return Mistake(path, detail["msg"].removeprefix("Value error, ").replace("Input should", "must"))


def _unknown_key(path: KeyPath) -> str:
    key = str(path[-1])
    if re.search("token|secret|passw|private|credential|key$|^user(name)?$", key, re.IGNORECASE):
        return "is not a setting. Remove it; credentials go in Secrets Manager, never in this file"
    table = _TABLES[".".join(map(str, path[:-1:2]))]
    known = [name for name in table.model_fields if name != "name"]
    known += {Config: ["defaults"], Repo: [*Pipeline.model_fields, "flag_set", "drop_flags"]}.get(table, [])
    # TOML gives a key to the last heading above it, however it is indented.
    if key in Config.model_fields:
        return "is not a setting of this table. Move it to the top of the file"
    if key in Repo.model_fields | Pipeline.model_fields or key in ("flag_set", "drop_flags"):
        return 'is not a setting of this table. Move it under [repos."owner/name"] or [defaults]'
    if close := nearest(key, known):
        return f"is not a setting. The nearest is {close[0]}"
    return f"is not a setting. Remove it, or use one of: {', '.join(known)}"
