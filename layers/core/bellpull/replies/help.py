"""Help, generated from a repository's own commands and flags."""

from bellpull.commands.flags import Flag, Rule
from bellpull.commands.grammar import Grammar, Verb
from bellpull.commands.printing import usage
from bellpull.replies.markup import MAX_BODY_BYTES, code, paragraphs, table


def help_text(grammar: Grammar) -> str:
    return paragraphs(
        "### Commands",
        commands_table(grammar),
        "⚠️ `skip` and `reuse-pipeline` pass a commit that was not tested, and can break the base branch.",
        _pipelines(grammar),
        "### Flags of `run`",
        "A *partial* run sets no required status.",
        flags_table(grammar),
        _aliases(grammar),
    )


def _pipelines(grammar: Grammar) -> str | None:
    if not grammar.pipelines:
        return None
    names = ", ".join(map(code, grammar.pipelines))
    return f"Pipelines: {names}. A command with names covers only those, and `*` in a name is a wildcard."


def _aliases(grammar: Grammar) -> str | None:
    if not grammar.aliases:
        return None
    rows = [(code(alias.phrase), code(f"{grammar.prefix} {alias.command}")) for alias in grammar.aliases]
    return paragraphs("### Aliases", table(("Phrase", "Command"), rows, MAX_BODY_BYTES // 2))


def commands_table(grammar: Grammar) -> str:
    rows = (f"| `{_synopsis(verb, grammar)}` | {verb.help} |" for verb in grammar.verbs.values())
    return "\n".join(["| Command | Effect |", "|---|---|", *rows])


def flags_table(grammar: Grammar) -> str:
    rows = map(_flag_row, grammar.verbs["run"].flags)
    return "\n".join(["| Flag | Partial | Effect |", "|---|---|---|", *rows])


def access_requirement(rule: Rule) -> str:
    """Returns what an access rule asks of a person, in words that can follow "needs"."""
    alternatives = []
    if rule.role:
        alternatives.append(f"{rule.role} access")
    alternatives += [f"membership of {code(team)}" for team in rule.teams]
    if rule.users:
        alternatives.append(f"being {' or '.join(map(code, rule.users))}")
    return " or ".join(alternatives) or "write access"


def _synopsis(verb: Verb, grammar: Grammar) -> str:
    words = [grammar.prefix, verb.name]
    if verb.takes_pipelines and grammar.pipelines:
        words.append("[NAME…]")
    if verb.name == "run":
        words.append("[flags]")  # They have a table of their own.
    else:
        words += [usage(flag) if flag.required else f"[{usage(flag)}]" for flag in verb.flags]
    return " ".join(words)


def _flag_row(flag: Flag) -> str:
    return f"| `{usage(flag)}` | {_partial_cell(flag)} | {_effect_cell(flag)} |"


def _partial_cell(flag: Flag) -> str:
    """Says whether the flag makes a run partial, or which of its values do."""
    if isinstance(flag.partial, tuple):
        return ", ".join(map(code, flag.partial))
    return "yes" if flag.partial else ""


def _effect_cell(flag: Flag) -> str:
    sentences = [flag.help]
    if flag.choices:
        sentences.append(f"From: {', '.join(map(code, flag.choices))}.")
    if flag.access and flag.access.values:
        sentences.append(f"For {' or '.join(map(code, flag.access.values))}:")
    if flag.access and flag.access.names_people:
        sentences.append(f"Needs {access_requirement(flag.access)}.")
    if flag.access and flag.access.label:
        sentences.append(f"Needs the label {code(flag.access.label)}.")
    # A line break or a bar would end the cell.
    one_line = " ".join(" ".join(sentences).split())
    return one_line.replace("|", "\\|")
