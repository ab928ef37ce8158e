"""The `doctor` command. It imports its work when it runs, so that `bellpull` starts fast."""

import typer

from ..operating.options import ConfigFile, Json, Repo, Target, exit_on_error, with_stack_options


@with_stack_options
def doctor(config: ConfigFile = None, repo: Repo = None, as_json: Json = False, *, target: Target) -> None:
    """Check the credentials, GitHub, Jenkins and the stack, and say how to fix what is wrong.

    With --config and the variables that `serve` reads, it needs no AWS.
    """
    from .examination import examine
    from .findings import has_failure
    from .printing import print_findings

    with exit_on_error():
        findings = examine(target, config, repo)
    print_findings(findings, as_json)
    raise typer.Exit(1 if has_failure(findings) else 0)
