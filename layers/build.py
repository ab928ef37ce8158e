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
DASHBOARD_PINS = str(LAYERS / "dashboard" / "requirements.txt")
#: Nothing else of a package is copied, so that no stray key or editor's file is deployed.
SOURCES = ("**/*.py", "static/*.css", "static/*.js", "templates/*.html")
#: `bellpull.config` imports these. The layer's own copies are for Lambda's processor, and may not run here.
VALIDATOR_NEEDS = ("markdown-it-py", "pydantic", "regex", "wcmatch")
#: The template's `arm64` and `x86_64`, as wheels spell them.
PROCESSORS = ("aarch64", "x86_64")
#: pip does not infer older tags from a newer one. Amazon Linux 2023 has glibc 2.34.
MANYLINUX = ("manylinux_2_34", "manylinux_2_28", "manylinux_2_26", "manylinux_2_24", "manylinux2014")


def main(logical_id: str, artifacts: Path) -> None:
    """Builds the template's resource `logical_id`. A function gets a placeholder; its code is in a layer."""
    if logical_id == "FunctionsLayer":
        build_functions(artifacts / "python")
    elif logical_id == "CoreLayer":
        build_core(artifacts / "python")
    elif logical_id == "DashboardLayer":
        build_dashboard(artifacts / "python")
    elif logical_id == "ConfigLayer":
        build_config(chosen_config(artifacts), artifacts / "python" / "bellpull_config")
    else:
        shutil.copy(LAYERS / "placeholder" / "README.md", artifacts)


def build_functions(target: Path) -> None:
    for handler in (LAYERS.parent / "functions").glob("*/handler.py"):
        copy_sources(handler.parent, target)
    precompile(target)


def build_core(target: Path) -> None:
    install_pinned(target, PINS)
    copy_sources(LAYERS / "core" / "bellpull", target)
    precompile(target)


def build_dashboard(target: Path) -> None:
    install_pinned(target, DASHBOARD_PINS)
    precompile(target)


def install_pinned(target: Path, pins: str) -> None:
    """Installs the pinned packages for both processors, so that the layer suits either `Architecture`.

    Their wheels differ only in compiled modules, and Python imports the one that is named for its processor.
    """
    for processor in PROCESSORS:
        with tempfile.TemporaryDirectory() as folder:
            installed = Path(folder)
            install(installed, ["--no-deps", "--requirement", pins], processor)
            shutil.rmtree(installed / "bin", ignore_errors=True)
            (installed / ".lock").unlink(missing_ok=True)
            merge(installed, target, processor)


def merge(installed: Path, target: Path, processor: str) -> None:
    """Adds one processor's files to the layer. Exits if one would replace a different file of another's."""
    for source in filter(Path.is_file, installed.rglob("*")):
        # A module for the stable ABI has the same name on every processor, so it gets the specific one.
        name = source.name.replace(".abi3.so", f".cpython-313-{processor}-linux-gnu.so")
        copy = target / source.relative_to(installed).with_name(name)
        is_metadata = any(folder.suffix == ".dist-info" for folder in source.parents)
        if copy.exists() and not is_metadata and copy.read_bytes() != source.read_bytes():
            sys.exit(f"{copy.relative_to(target)}: differs by processor, so one layer cannot hold both.")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)


def chosen_config(artifacts: Path) -> Path:
    """Returns the configuration file for the environment that is being built.

    SAM tells a makefile nothing of `--config-env`, but each environment has a build folder of its own name.
    """
    if given := os.environ.get("BELLPULL_BUILD_CONFIG"):
        return Path(given)
    environment_config = LAYERS / "config" / f"{artifacts.parent.name}.toml"
    return environment_config if environment_config.exists() else LAYERS / "config" / "bellpull.toml"


def build_config(config: Path, target: Path) -> None:
    """Checks and packs the configuration file, and the certificate authorities' files beside it."""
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
    """Exits unless the file holds PEM certificates and no private key."""
    if b"PRIVATE KEY" in path.read_bytes():
        sys.exit(f"{path}: holds a private key, which must not be packed. Move it out of this folder.")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except ssl.SSLError:
        sys.exit(f"{path}: is not a PEM file of certificates. If it is DER, use `openssl x509 -inform der`.")


def check_config(path: Path) -> None:
    """Exits if the configuration is not valid, so that a mistake fails the build and is never deployed."""
    with tempfile.TemporaryDirectory() as folder:
        install(Path(folder), ["--constraint", PINS, *VALIDATOR_NEEDS])
        sys.path[:0] = [str(LAYERS / "core"), folder]
        from bellpull.config import ConfigError, load

        try:
            load(path)
        except ConfigError as error:
            sys.exit(str(error))


def install(target: Path, requirements: list[str], processor: str | None = None) -> None:
    """Installs packages into `target`, for Lambda's `processor` if one is given and else for this machine.

    It takes only wheels, so that building for another platform needs no compiler and no Docker.
    """
    if uv := shutil.which("uv"):
        command = [uv, "pip", "install", "--python", sys.executable, "--link-mode", "copy"]
        platform = ["--python-platform", f"{processor}-{MANYLINUX[0]}"]
    else:
        command = [python_with_pip(), "-m", "pip", "--python", sys.executable, "install", "--no-compile"]
        command += ["--disable-pip-version-check", "--no-warn-conflicts"]
        platform = [f"--platform={tag}_{processor}" for tag in MANYLINUX]
    command += ["--quiet", "--only-binary", ":all:", "--target", str(target), *requirements]
    if subprocess.run(command + (platform if processor else [])).returncode:
        sys.exit(f"{'uv' if uv else 'pip'} could not install the dependencies; its reason is above.")


def python_with_pip() -> str:
    for python in filter(None, (sys.executable, shutil.which("python3"))):
        if subprocess.run([python, "-c", "import pip"], capture_output=True).returncode == 0:
            return python
    sys.exit("Both uv and pip are missing. Install either one.")


def copy_sources(package: Path, target: Path) -> None:
    for source in (path for pattern in SOURCES for path in package.glob(pattern)):
        copy = target / source.relative_to(package.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)


def precompile(folder: Path) -> None:
    """Compiles the modules, because Lambda cannot cache bytecode.

    The bytecode is marked by hash and not by time, since zipping changes the files' times.
    """
    mode = PycInvalidationMode.UNCHECKED_HASH
    if not compileall.compile_dir(
        folder, quiet=1, stripdir=str(folder), prependdir="/opt/python", invalidation_mode=mode
    ):
        sys.exit(f"{folder}: a module does not compile.")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
