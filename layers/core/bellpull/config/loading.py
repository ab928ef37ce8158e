"""Turns the configuration file into a `Config`, or into a list of mistakes with the key and fix of each."""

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
from bellpull.config.model import Config, Dashboard, GitHub, Pool, Repo, ReusePipeline, Server
from bellpull.config.pipeline import Pipeline
from bellpull.config.shorthand import expand
from bellpull.config_file import ConfigError
from bellpull.value import Setting

_EXPECTED_BY_ERROR_TYPE = {
    "bool": "true or false",
    "tuple": 'a list, such as ["a", "b"]',
    "string": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "dict": "a table",
    "model": "a table",
}
_EXAMPLES = {
    "jenkins": "[jenkins.main] with a url",
    "repos": '[repos."owner/name"] with a job',
    "max_concurrent": "max_concurrent = 4, or another number",
}
#: A repository's table may hold these keys, which are gone once the shorthand has been expanded.
_FLAG_SHORTHAND = ("flag_set", "drop_flags")
#: This gives each table's model by its path, without the names that the user chose, such as a repository's.
_TABLES: dict[str, type[Setting]] = {
    "": Config,
    "github": GitHub,
    "jenkins": Server,
    "pools": Pool,
    "dashboard": Dashboard,
    "repos": Repo,
    "repos.access": Rule,
    "repos.reuse_pipeline": ReusePipeline,
    "repos.flags": Flag,
    "repos.flags.access": Rule,
    "repos.pipelines": Pipeline,
}


class _Servers(Setting):
    """The `[jenkins]` table alone. It is validated first, because a job's URL is matched to a server's."""

    jenkins: dict[str, Server]


def load(path: Path) -> Config:
    """Returns the settings in a file, or raises `ConfigError`."""
    return from_document(config_file.read(path), str(path))


def from_document(document: dict[str, Any], source: str = "bellpull.toml") -> Config:
    """Returns the settings in a parsed TOML document, or raises a `ConfigError` that names `source`."""
    try:
        if "jenkins" in document:
            _Servers.model_validate({"jenkins": document["jenkins"]})
        config = Config.model_validate(expand(document))
    except Mistake as mistake:
        mistakes = [mistake]
    except ValidationError as error:
        mistakes = [_to_mistake(detail) for detail in error.errors()]
    else:
        mistakes = list(inconsistencies(config))
        if not mistakes:
            return config
    raise ConfigError("\n".join(dict.fromkeys(mistake.worded(source, document) for mistake in mistakes)))


def _to_mistake(detail: ErrorDetails) -> Mistake:
    """Rewords one of pydantic's errors. It never uses the error's `input`, which may be a secret."""
    path, kind = detail["loc"], detail["type"]
    if kind == "extra_forbidden":
        return Mistake(path, _unknown_key_advice(path))
    if kind == "missing":
        return Mistake(path, "is missing. Add " + _EXAMPLES.get(str(path[-1]), f'{path[-1]} = "…"'))
    match path:
        case ("repos", repo, "flags", flag, "partial", *_):
            # pydantic gives an error for each type that `partial` may have. They become one mistake.
            key = ("repos", repo, "flags", flag, "partial")
            return Mistake(key, "must be true, false or a list of values")
    if path == ("jenkins", "url"):
        return Mistake(path, "belongs to a named server. Head its table [jenkins.main]")
    if expected := _EXPECTED_BY_ERROR_TYPE.get(kind.split("_")[0]):
        is_list_item = isinstance(path[-1], int)
        return Mistake(path, f"must hold only {expected}" if is_list_item else f"must be {expected}")
    return Mistake(path, detail["msg"].removeprefix("Value error, ").replace("Input should", "must"))


def _unknown_key_advice(path: KeyPath) -> str:
    key = str(path[-1])
    if re.search("token|secret|passw|private|credential|key$|^user(name)?$", key, re.IGNORECASE):
        return "is not a setting. Remove it; credentials go in Secrets Manager, never in this file"
    # TOML gives a key to the last heading above it, however it is indented.
    if key in Config.model_fields:
        return "is not a setting of this table. Move it to the top of the file"
    if key in Repo.model_fields | Pipeline.model_fields or key in _FLAG_SHORTHAND:
        return 'is not a setting of this table. Move it under [repos."owner/name"] or [defaults]'
    known = _known_keys(path[:-1])
    if similar := nearest(key, known):
        return f"is not a setting. The nearest is {similar[0]}"
    return f"is not a setting. Remove it, or use one of: {', '.join(known)}"


def _known_keys(table_path: KeyPath) -> list[str]:
    """Returns the keys that a user may write in a table, including its shorthand."""
    # Every second part of a path is a name that the user chose, as in `repos.NAME.flags.NAME`.
    model = _TABLES[".".join(map(str, table_path[::2]))]
    keys = [key for key in model.model_fields if key != "name"]
    if model is Config:
        return [*keys, "defaults"]
    if model is Repo:
        return [*keys, *Pipeline.model_fields, *_FLAG_SHORTHAND]
    return keys
