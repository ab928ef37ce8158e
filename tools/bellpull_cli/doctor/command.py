"""The command. It imports its work when it runs, so that `bellpull` starts fast."""

import typer

from ..operating.options import ConfigFile, Json, Repo, Target, explained, with_stack_options


@with_stack_options
def doctor(config: ConfigFile = None, repo: Repo = None, as_json: Json = False, *, target: Target) -> None:
    """Check the credentials, GitHub, Jenkins and the stack, and say how to fix what is wrong.

    With --config and the variables that `serve` reads, it needs no AWS.
    """
    from .examination import examine
    from .findings import failed, show

    with explained():
        findings = examine(target, config, repo)
    show(findings, as_json)
    raise typer.Exit(1 if failed(findings) else 0)
