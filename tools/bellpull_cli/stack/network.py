"""Turns the variables for a proxy, a certificate authority and links into the template's parameters."""

import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import CannotRun
from .template import ROOT, template

_PARAMETERS = {
    "BELLPULL_PROXY": "Proxy",
    "BELLPULL_NO_PROXY": "NoProxy",
    "BELLPULL_JENKINS_PUBLIC_URL": "JenkinsPublicUrl",
}
_CONFIG_FOLDER = ROOT / "layers" / "config"


@dataclass(frozen=True)
class Network:
    """The template's parameters and the files that let the functions reach GitHub and Jenkins."""

    #: A proxy's address may hold a password.
    parameters: dict[str, str] = field(repr=False)
    #: PEM files for the configuration layer, by name.
    authorities: dict[str, bytes]


def network_from(environment: Mapping[str, str]) -> Network:
    parameters = {}
    for variable, name in _PARAMETERS.items():
        if value := environment.get(variable):
            declared = template()["Parameters"][name]
            if not re.fullmatch(declared.get("AllowedPattern", "(?s).*"), value):
                raise CannotRun(f"{variable} {declared['ConstraintDescription']}.")
            parameters[name] = value
    authorities = {path.name: path.read_bytes() for path in _CONFIG_FOLDER.glob("*.pem")}
    if given := environment.get("BELLPULL_CA_FILE"):
        # A file from elsewhere is packed too, so that functions find it just as they do on AWS.
        path = _CONFIG_FOLDER / given if given in authorities else Path(given).expanduser()
        parameters["CaFile"] = f"{path.stem}.pem"
        authorities[parameters["CaFile"]] = _read_certificates(path)
    return Network(parameters, authorities)


def _read_certificates(path: Path) -> bytes:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except OSError:
        raise CannotRun(
            f"BELLPULL_CA_FILE: {path} is missing, or is not a PEM file of certificates."
        ) from None
    return path.read_bytes()
