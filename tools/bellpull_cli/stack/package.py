"""Does for the emulator what `sam build` and `sam package` do for AWS."""

import copy
import io
import zipfile
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from .template import ROOT, resources, template

_BUCKET = "bellpull-artifacts"
_SOURCES = ("**/*.py", "*/static/*.css", "*/static/*.js", "*/templates/*.html")


def package(s3: Any, config: bytes, authorities: Mapping[str, bytes]) -> dict[str, Any]:
    """Uploads the code and the layers, and returns the template that points at them."""
    settings = {"bellpull.toml": config, **authorities}
    # Functions run on this interpreter, so no layer needs its dependencies.
    contents = {
        "layers/placeholder/": {"README.md": b"The handlers are in a layer.\n"},
        "functions/": _sources(ROOT / "functions", "python/"),
        "layers/core/": _sources(Path(str(files("bellpull"))), "python/bellpull/"),
        "layers/dashboard/": {"README.md": b"The dependencies are the interpreter's.\n"},
        "layers/config/": {f"python/bellpull_config/{name}": data for name, data in settings.items()},
    }
    s3.create_bucket(Bucket=_BUCKET)
    for folder, members in contents.items():
        s3.put_object(Bucket=_BUCKET, Key=f"{folder}artifact.zip", Body=_zip(members))

    document = copy.deepcopy(template())
    for kind, key in (("Function", "CodeUri"), ("LayerVersion", "ContentUri")):
        for properties in resources(document, f"AWS::Serverless::{kind}").values():
            properties[key] = f"s3://{_BUCKET}/{properties[key]}artifact.zip"
    # CloudFormation reads `~1` as a slash; the emulator does not.
    api = document["Globals"]["Api"]
    api["BinaryMediaTypes"] = [media_type.replace("~1", "/") for media_type in api["BinaryMediaTypes"]]
    return document


def _sources(folder: Path, prefix: str) -> dict[str, bytes]:
    """Returns the content of each source file in the folder, by its path in the archive."""
    paths = (path for pattern in _SOURCES for path in folder.glob(pattern))
    return {prefix + path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _zip(members: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()
