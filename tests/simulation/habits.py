"""The settings of a project with many jobs: which pipelines run when, the pool they share, and aliases."""

import re
from dataclasses import dataclass

LABEL = "storage"
POOL_SIZES = (1, 2, 3)
ALIASES = {
    "retest this please": "run",
    "jenkins retry": "run --failed",
    "jenkins test {name}": "run {name}",
    "jenkins waive {name}": "skip {name} --comment trivial",
    "jenkins keep {name}": "reuse-pipeline {name}",
}


@dataclass(frozen=True)
class PipelineSetup:
    job: str
    context: str
    #: The folder that it is limited to.
    folder: str = ""
    when: str = "auto"
    needs_label: bool = False
    #: The configuration says `required = true`, whatever the default.
    is_insisted_on: bool = False

    @property
    def required(self):
        return self.is_insisted_on or not (self.when == "named" or self.needs_label)

    @property
    def settings(self):
        lines = [f"job = '{self.job}'"]
        lines += [f"paths = ['{self.folder}']"] * bool(self.folder)
        lines += [f"when = '{self.when}'"] * (self.when != "auto")
        lines += [f"labels = ['{LABEL}']"] * self.needs_label
        return lines + ["required = true"] * self.is_insisted_on


def volume_pipelines(dice):
    """Two pipelines that `volume-*` names, each with its own rule for when it runs."""
    return tuple(
        PipelineSetup(
            name,
            f"ci/jenkins/{name}",
            when=dice.choice(["auto", "auto", "asked", "named"]),
            needs_label=dice.random() < 0.4,
            is_insisted_on=dice.random() < 0.3,
        )
        for name in ("volume-a", "volume-b")
    )


@dataclass(frozen=True)
class Pool:
    """The neighbouring repository's pipeline is in it too."""

    #: Its `max_concurrent` at first.
    size: int
    members: tuple[str, ...]
    #: The members that never have a `max_concurrent` of their own.
    uncapped: tuple[str, ...] = ()

    @classmethod
    def drawn(cls, dice, pipelines):
        first, *others = pipelines
        members = (first, *(name for name in others if dice.random() < 0.8))
        uncapped = tuple(name for name in members if dice.random() < 0.4)
        return cls(dice.choices(POOL_SIZES, [2, 3, 1])[0], members, uncapped)


def phrase_for(command):
    """The alias that stands for this command, if there is one."""
    for phrase, meaning in ALIASES.items():
        pattern = "/bot " + meaning.replace("{name}", r"(?P<name>[\w*][\w*-]*)")
        if match := re.fullmatch(pattern, command.strip()):
            return phrase.format(**match.groupdict())
    return None
