"""Help, generated from a repository's own commands and flags."""

from bellpull.commands.flags import Flag, Rule
from bellpull.commands.grammar import Grammar, Verb
from bellpull.commands.printing import usage
from bellpull.replies.markup import code, paragraphs


def help_text(grammar: Grammar) -> str:
    return paragraphs(
        "### Commands",
        commands_table(grammar),
        "⚠️ `skip` and `reuse-pipeline` pass a commit that was not tested, and can break the base branch.",
        f"Pipelines: {', '.join(map(code, grammar.pipelines))}." if grammar.pipelines else None,
        "### Flags of `run`",
        "A *partial* run sets no required status.",
        flags_table(grammar),
    )


def commands_table(grammar: Grammar) -> str:
    rows = (f"| `{_synopsis(verb, grammar)}` | {verb.help} |" for verb in grammar.verbs.values())
    return "\n".join(["| Command | Effect |", "|---|---|", *rows])


def flags_table(grammar: Grammar) -> str:
    rows = map(_flag_row, grammar.verbs["run"].flags)
    return "\n".join(["| Flag | Partial | Effect |", "|---|---|---|", *rows])


def who(rule: Rule) -> str:
    people = [f"{rule.role} access"] if rule.role else []
    people += [f"membership of {code(team)}" for team in rule.teams]
    people += [f"being {' or '.join(map(code, rule.users))}"] if rule.users else []
    return " or ".join(people) or "write access"


def _synopsis(verb: Verb, grammar: Grammar) -> str:
    names = ["[NAME…]"] if verb.takes_pipelines and grammar.pipelines else []
    flags = [usage(flag) if flag.required else f"[{usage(flag)}]" for flag in verb.flags]
    return " ".join([grammar.prefix, verb.name, *names, *(["[flags]"] if verb.name == "run" else flags)])


def _flag_row(flag: Flag) -> str:
    partial = ", ".join(map(code, flag.partial)) if isinstance(flag.partial, tuple) else "yes" * flag.partial
    notes = [flag.help]
    notes += [f"From: {', '.join(map(code, flag.choices))}."] if flag.choices else []
    notes += [f"Needs {who(flag.access)}."] if flag.access and flag.access.names_people else []
    notes += [f"Needs the label {code(flag.access.label)}."] if flag.access and flag.access.label else []
    effect = " ".join(" ".join(notes).split()).replace("|", "\\|")
    return f"| `{usage(flag)}` | {partial} | {effect} |"
