"""Finds and reads `template.yaml`, in a checkout or in an installed copy."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the template and the functions inside this package.
ROOT = _PACKAGE / "data" if (_PACKAGE / "data" / "template.yaml").exists() else _PACKAGE.parents[1]


class _Loader(yaml.SafeLoader):
    """Spells CloudFormation's short forms, such as `!Ref`, the long way."""


def _intrinsic(loader: yaml.SafeLoader, name: str, node: yaml.Node) -> dict[str, Any]:
    """Returns the long form of one short-form function: `!Sub x` is `{"Fn::Sub": x}`."""
    value: Any
    if isinstance(node, yaml.ScalarNode):
        value = node.value.split(".", 1) if name == "GetAtt" else node.value
    elif isinstance(node, yaml.SequenceNode):
        value = loader.construct_sequence(node, deep=True)
    else:
        assert isinstance(node, yaml.MappingNode)
        value = loader.construct_mapping(node, deep=True)
    return {name if name in ("Ref", "Condition") else f"Fn::{name}": value}


_Loader.add_multi_constructor("!", _intrinsic)


@cache
def template() -> dict[str, Any]:
    """Returns the parsed template. All callers share it, so copy it before changing it."""
    document: dict[str, Any] = yaml.load((ROOT / "template.yaml").read_bytes(), _Loader)
    return document


def resources(document: dict[str, Any], kind: str) -> dict[str, dict[str, Any]]:
    """Returns the properties of each resource of one type, by logical id."""
    return {
        name: resource["Properties"]
        for name, resource in document["Resources"].items()
        if resource["Type"] == kind
    }
