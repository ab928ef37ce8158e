"""The settings, and how `bellpull.toml` becomes them. The only I/O here is reading that file.

`model` declares the settings. `loading` takes a document through three steps: `shorthand` expands it,
the models validate each setting, and `consistency` checks the settings against each other.
"""

from bellpull.config.loading import from_document, load
from bellpull.config.model import Config, Repo, Server
from bellpull.config.pipeline import Pipeline
from bellpull.config_file import ConfigError

__all__ = ["Config", "ConfigError", "Pipeline", "Repo", "Server", "from_document", "load"]
