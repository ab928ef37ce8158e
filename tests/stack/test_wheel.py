"""The wheel holds all that `demo` and `serve` need, and nothing else."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from bellpull_cli.stack.template import ROOT

PLACES = {
    "functions": "bellpull_cli/data/functions",
    "layers/core/bellpull": "bellpull",
    "tools/bellpull_cli": "bellpull_cli",
}


def test_the_wheel_holds_the_sources_and_no_stray_file(tmp_path: Path) -> None:
    expected = {"bellpull_cli/data/template.yaml"}
    for name in ("pyproject.toml", "README.md", "template.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "layers/config", tmp_path / "layers/config")
    for folder, place in PLACES.items():
        copy = tmp_path / folder
        shutil.copytree(ROOT / folder, copy, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        expected |= {f"{place}/{path.relative_to(copy)}" for path in copy.rglob("*") if path.is_file()}
        for stray in (".env", "app.pem", "bellpull.toml"):
            (copy / stray).write_text("private")

    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=tmp_path, check=True)

    (wheel,) = (tmp_path / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
