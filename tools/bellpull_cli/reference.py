"""Rewrites the manual's generated tables from the definitions: `python -m bellpull_cli.reference docs`."""

import json
import re
import sys
from pathlib import Path

from bellpull.commands.grammar import Grammar
from bellpull.config import model
from bellpull.config.templates import NAME_VARIABLES, PARAMETER_VARIABLES
from bellpull.replies.help import commands_table, flags_table
from bellpull.value import Setting

_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def refreshed(page: str) -> str:
    tables = {
        "commands": commands_table(Grammar()),
        "flags": flags_table(Grammar()),
        "variables": _variables(),
        **{
            kind.__name__: _settings(kind)
            for kind in Setting.__subclasses__()
            if kind.__module__ == model.__name__
        },
    }
    return _GENERATED.sub(lambda match: f"{match[1]}{tables[match[2]]}\n{match[3]}", page)


def _settings(kind: type[Setting]) -> str:
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    for name, field in kind.model_fields.items():
        if field.description:
            simple = isinstance(field.default, bool | int | float | str) and field.default != ""
            default = (
                "required" if field.is_required() else f"`{json.dumps(field.default)}`" if simple else ""
            )
            rows.append(f"| `{name}` | {default} | {field.description} |")
    return "\n".join(rows)


def _variables() -> str:
    rows = (
        f"| `{{{name}}}` | {meaning} | {'yes' if name in NAME_VARIABLES else ''} |"
        for name, meaning in PARAMETER_VARIABLES.items()
    )
    return "\n".join(["| Variable | Holds | Also in job names and contexts |", "|---|---|---|", *rows])


if __name__ == "__main__":
    for path in Path(sys.argv[1]).glob("*.md"):
        path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8")
