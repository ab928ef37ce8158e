"""Rewrites the manual's generated tables from the definitions: `python -m bellpull_cli.reference docs`."""

import json
import re
import sys
from pathlib import Path

from pydantic.fields import FieldInfo

from bellpull.commands.grammar import Grammar
from bellpull.config.templates import NAME_VARIABLES, PARAMETER_VARIABLES
from bellpull.replies.help import commands_table, flags_table
from bellpull.value import Setting

_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def refreshed(page: str) -> str:
    """Returns the page with each of its generated tables written afresh."""
    tables = {
        "commands": commands_table(Grammar()),
        "flags": flags_table(Grammar()),
        "variables": _variables_table(),
        **{
            kind.__name__: _settings_table(kind)
            for kind in Setting.__subclasses__()
            if kind.__module__.startswith("bellpull.config.")
        },
    }
    return _GENERATED.sub(lambda match: f"{match[1]}{tables[match[2]]}\n{match[3]}", page)


def _settings_table(kind: type[Setting]) -> str:
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    for name, field in kind.model_fields.items():
        if field.description:
            rows.append(f"| `{name}` | {_default_cell(field)} | {field.description} |")
    return "\n".join(rows)


def _default_cell(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if isinstance(field.default, bool | int | float | str) and field.default != "":
        return f"`{json.dumps(field.default)}`"
    return ""


def _variables_table() -> str:
    rows = (
        f"| `{{{name}}}` | {meaning} | {'yes' if name in NAME_VARIABLES else ''} |"
        for name, meaning in PARAMETER_VARIABLES.items()
    )
    return "\n".join(["| Variable | Holds | Also in job names and contexts |", "|---|---|---|", *rows])


if __name__ == "__main__":
    for path in Path(sys.argv[1]).glob("*.md"):
        path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8")
