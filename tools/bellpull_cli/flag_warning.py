"""The warning that `check` and `doctor` give about flags that cannot reach Jenkins."""

from bellpull.config import Repo

FIX = "Put `{options}` or `{flag.NAME}` in a parameter, or remove the flags with `drop_flags` or `flag_set`."


def warning(repo: Repo) -> str | None:
    """Returns None if a Jenkins parameter carries each of the repository's flags."""
    if not repo.ineffective_flags:
        return None
    flags = ", ".join(f"--{name}" for name in repo.ineffective_flags)
    return f"No Jenkins parameter carries these flags, so they are refused and left out of the help: {flags}."
