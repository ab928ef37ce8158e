"""Gives stages that share a name, as the cells of a matrix do, names that tell them apart."""

from collections import Counter, defaultdict
from itertools import takewhile

from bellpull.records.build_facts import RunFacts, StageKey


def distinct_names(facts: RunFacts) -> dict[StageKey, str]:
    """Returns each stage's name. If others have it too, it follows the cell or child that the stage is in."""
    paths_by_name: dict[str, dict[StageKey, tuple[str, ...]]] = defaultdict(dict)
    for found in facts.stages:
        child = () if found.build is facts.own_build else (found.build.name,)
        paths_by_name[found.stage.name][found.key] = (*child, *found.stage.parents)
    names: dict[StageKey, str] = {}
    for name, paths in paths_by_name.items():
        names |= dict(zip(paths, _told_apart(name, list(paths.values())), strict=True))
    return names


def _told_apart(name: str, paths: list[tuple[str, ...]]) -> list[str]:
    """Returns a name for each stage of this name, given what encloses each. Equal ones are numbered."""
    common = len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))
    names = [" / ".join([*path[common:], name]) for path in paths]
    totals, seen, numbered = Counter(names), Counter[str](), []
    for full_name in names:
        seen[full_name] += 1
        numbered.append(f"{full_name} ({seen[full_name]})" if totals[full_name] > 1 else full_name)
    return numbered
