"""The Jenkinsfiles are valid Groovy. Only a Jenkins could tell whether their steps exist."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.interop import tools

EXAMPLE = tools.ROOT / "docs/examples/Jenkinsfile"
JENKINSFILES = [*sorted(EXAMPLE.parent.glob("Jenkinsfile*")), tools.ROOT / "tests/contract/Jenkinsfile"]


def compiled(source: str, folder: Path) -> subprocess.CompletedProcess[str]:
    """Nothing is run."""
    groovyc = tools.program("groovyc", "Install Groovy 2.4, which Jenkins runs: `apt-get install groovy`.")
    environment = dict(os.environ)
    # Debian's launcher assumes the default JDK's folder, which other Java packages do not provide.
    if "JAVA_HOME" not in environment and (java := shutil.which("java")):
        home = Path(java).resolve().parents[1]
        environment |= {"JAVA_HOME": str(home)} if (home / "release").exists() else {}
    (folder / "Pipeline.groovy").write_text(source, encoding="utf-8")
    command = [groovyc, "Pipeline.groovy"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("path", JENKINSFILES, ids=lambda path: str(path.relative_to(tools.ROOT)))
def test_it_compiles(path: Path, tmp_path: Path) -> None:
    done = compiled(path.read_text(encoding="utf-8"), tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "Pipeline.class").exists()


def test_the_check_can_fail(tmp_path: Path) -> None:
    done = compiled(EXAMPLE.read_text(encoding="utf-8").replace("stages {", "stages", 1), tmp_path)
    assert done.returncode != 0
    assert re.search(r"Pipeline\.groovy: \d+: ", done.stdout + done.stderr)
