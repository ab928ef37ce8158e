"""The settings, and how `bellpull.toml` becomes them. Pure, but for reading that file."""

from bellpull.config.loading import from_document, load
from bellpull.config.model import Config, Pipeline, Repo, Server
from bellpull.config_file import ConfigError

__all__ = ["Config", "ConfigError", "Pipeline", "Repo", "Server", "from_document", "load"]
