"""A pipeline's templates, filled in for the base branches that can be known in advance."""

from dataclasses import dataclass

from wcmatch import glob

from bellpull.config import Pipeline
from bellpull.config.templates import fill, name_variables, variables_in

#: As the dispatcher matches branches.
_GLOB = glob.GLOBSTAR | glob.DOTGLOB | glob.NEGATE | glob.NEGATEALL | glob.BRACE | glob.FORCEUNIX


@dataclass(frozen=True)
class Plan:
    repo: str
    name: str
    pipeline: Pipeline
    #: None if no base branch is known.
    base: str | None

    def filled(self, template: str) -> str | None:
        """None if it depends on something that is not known yet."""
        values = name_variables(self.repo, self.base or "", self.name)
        known = values.keys() - (set() if self.base else {"base", "base_slug"})
        return fill(template, values) if known >= set(variables_in(template)) else None


def plans(repo: str, name: str, pipeline: Pipeline, default_branch: str | None) -> list[Plan]:
    """For the default branch, and for each that `branches` names outright."""
    globs = [one + "**" if one.endswith("/") else one for one in pipeline.branches]
    named = (one for one in globs if not glob.is_magic(one, flags=_GLOB & ~glob.NEGATE) and one[:1] != "!")
    bases = [
        base
        for base in dict.fromkeys((default_branch, *named))
        if base and (not globs or glob.globmatch(base, globs, flags=_GLOB))
    ]
    return [Plan(repo, name, pipeline, base) for base in bases] or [Plan(repo, name, pipeline, None)]
