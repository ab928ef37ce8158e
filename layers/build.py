"""Builds one layer or function for `sam build`. It needs Python 3.13, and either uv or pip."""

import compileall
import os
import shutil
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path
from py_compile import PycInvalidationMode

LAYERS = Path(__file__).resolve().parent
PINS = str(LAYERS / "core" / "requirements.txt")
#: What `bellpull.config` imports. The layer's own copies are for Lambda's processor, not for this one.
VALIDATOR_NEEDS = ("markdown-it-py", "pydantic", "regex", "wcmatch")
#: pip does not infer older tags from a newer one. Amazon Linux 2023 has glibc 2.34.
MANYLINUX = ("manylinux_2_34", "manylinux_2_28", "manylinux_2_26", "manylinux_2_24", "manylinux2014")


def main(logical_id: str, artifacts: Path) -> None:
    if logical_id == "FunctionsLayer":
        build_functions(artifacts / "python")
    elif logical_id == "CoreLayer":
        build_core(artifacts / "python")
    elif logical_id == "ConfigLayer":
        build_config(chosen_config(artifacts), artifacts / "python" / "bellpull_config")
    else:
        shutil.copy(LAYERS / "placeholder" / "README.md", artifacts)


def build_functions(target: Path) -> None:
    for handler in (LAYERS.parent / "functions").glob("*/handler.py"):
        copy_sources(handler.parent, target)
    precompile(target)


def build_core(target: Path) -> None:
    # The template says arm64. Another processor is only for running the result on this machine.
    processor = os.environ.get("BELLPULL_BUILD_PROCESSOR", "aarch64")
    install(target, ["--no-deps", "--requirement", PINS], processor)
    shutil.rmtree(target / "bin", ignore_errors=True)
    (target / ".lock").unlink(missing_ok=True)
    copy_sources(LAYERS / "core" / "bellpull", target)
    precompile(target)


def chosen_config(artifacts: Path) -> Path:
    """SAM tells a makefile nothing of `--config-env`, but each environment has its own build folder."""
    if given := os.environ.get("BELLPULL_BUILD_CONFIG"):
        return Path(given)
    own = LAYERS / "config" / f"{artifacts.parent.name}.toml"
    return own if own.exists() else LAYERS / "config" / "bellpull.toml"


def build_config(config: Path, target: Path) -> None:
    authorities = sorted(config.parent.glob("*.pem"))
    for authority in authorities:
        check_authority(authority)
    check_config(config)
    print(f"Packing {', '.join(map(str, [config, *authorities]))}")
    target.mkdir(parents=True)
    shutil.copyfile(config, target / "bellpull.toml")
    for authority in authorities:
        shutil.copyfile(authority, target / authority.name)


def check_authority(path: Path) -> None:
    if b"PRIVATE KEY" in path.read_bytes():
        sys.exit(f"{path}: holds a private key, which must not be packed. Move it out of this folder.")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except ssl.SSLError:
        sys.exit(f"{path}: is not a PEM file of certificates. If it is DER, use `openssl x509 -inform der`.")


def check_config(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        install(Path(folder), ["--constraint", PINS, *VALIDATOR_NEEDS])
        sys.path[:0] = [str(LAYERS / "core"), folder]
        from bellpull.config import ConfigError, load

        try:
            load(path)
        except ConfigError as error:
            sys.exit(str(error))


def install(target: Path, what: list[str], processor: str | None = None) -> None:
    """Wheels only, so that no compiler and no Docker is needed for another platform."""
    if uv := shutil.which("uv"):
        command = [uv, "pip", "install", "--python", sys.executable, "--link-mode", "copy"]
        platform = ["--python-platform", f"{processor}-{MANYLINUX[0]}"]
    else:
        command = [python_with_pip(), "-m", "pip", "--python", sys.executable, "install", "--no-compile"]
        command += ["--disable-pip-version-check", "--no-warn-conflicts"]
        platform = [f"--platform={tag}_{processor}" for tag in MANYLINUX]
    command += ["--quiet", "--only-binary", ":all:", "--target", str(target), *what]
    if subprocess.run(command + (platform if processor else [])).returncode:
        sys.exit(f"{'uv' if uv else 'pip'} could not install the dependencies; its reason is above.")


def python_with_pip() -> str:
    for python in filter(None, (sys.executable, shutil.which("python3"))):
        if subprocess.run([python, "-c", "import pip"], capture_output=True).returncode == 0:
            return python
    sys.exit("Both uv and pip are missing. Install either one.")


def copy_sources(package: Path, target: Path) -> None:
    """Only modules, so that no stray key or editor's file is deployed."""
    for source in package.rglob("*.py"):
        copy = target / source.relative_to(package.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)


def precompile(folder: Path) -> None:
    """Lambda cannot cache bytecode. It goes by hash, since zipping changes the files' times."""
    mode = PycInvalidationMode.UNCHECKED_HASH
    if not compileall.compile_dir(
        folder, quiet=1, stripdir=str(folder), prependdir="/opt/python", invalidation_mode=mode
    ):
        sys.exit(f"{folder}: a module does not compile.")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
