"""Reads the configuration file as TOML, without validating it.

This is kept out of `config` so that the parser function, whose cold start must be short, need not import
that.
"""

import json
import tomllib
from importlib import resources
from pathlib import Path
from typing import Any


class ConfigError(Exception):
    """A mistake in the configuration. Its text names the file, the key and the fix."""


def deployed(name: str = "bellpull.toml") -> Path:
    """Returns the path of a file in the deployed configuration layer."""
    return Path(str(resources.files("bellpull_config").joinpath(name)))


def decode(data: bytes) -> str:
    """Decodes UTF-8, or UTF-16 as Windows saves it. Raises `UnicodeDecodeError`."""
    return data.decode(json.detect_encoding(data))


def read(path: Path) -> dict[str, Any]:
    """Returns the file's TOML document, or raises `ConfigError`."""
    return parse(read_text(path), str(path))


def read_text(path: Path) -> str:
    """Returns the file's text, or raises `ConfigError`."""
    try:
        return text_of(path.read_bytes())
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}: line {line} is not UTF-8 or UTF-16. Save the file as UTF-8.") from None


def text_of(data: bytes) -> str:
    """Returns a file's text with plain line ends. Raises `UnicodeDecodeError`."""
    return decode(data).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def parse(text: str, source: str) -> dict[str, Any]:
    """Returns the TOML document, or raises a `ConfigError` that names `source`."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        advice = _syntax_advice(str(error), text)
        raise ConfigError(f"{source}: not valid TOML: {error}. {advice}") from None


def _syntax_advice(error: str, text: str) -> str:
    """Returns the likeliest fix for a TOML error, judging by the line that it names or else the last line."""
    number = error.partition("at line ")[2].partition(",")[0]
    line = text.split("\n")[int(number) - 1] if number.isdigit() else text.rstrip().rpartition("\n")[2]
    if line.startswith(("```", "~~~")):
        return "That line is a Markdown fence; remove it."
    if any(quote in line for quote in "“”‘’"):
        return 'Replace the curly quotes with straight ones (").'
    if any(space in line for space in "\u00a0\u200b\u202f\ufeff"):
        return "That line has an invisible or non-breaking space; retype it."
    if line.lstrip().startswith("[repos.") and '"' not in line:
        return 'Quote the name: [repos."owner/name"].'
    if "\\" in line:
        return "Put text with backslashes in single quotes."
    return "Text needs quotes, and each key and table may appear once."
