"""`sam validate`, `sam build` and `sam deploy`, typed as the manual says, in a copy of the project."""

import io
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from bellpull_cli.stack.emulator import emulator
from bellpull_cli.stack.template import ROOT, resources, template
from layers.build import merge
from tests.artifacts.building import python, sam
from tests.stack.certificates import Authority

pytestmark = pytest.mark.artifacts

ELF_MACHINES = {"aarch64": 183, "x86_64": 62}
# No function is invoked, so nothing is called.
STAGING = """
github.api_url = "http://127.0.0.1:9"
jenkins.main.url = "http://127.0.0.1:9"
repos."acme/staging".job = "staging"
"""


def clone(folder: Path) -> Path:
    for name in ("template.yaml", "samconfig.toml"):
        shutil.copy(ROOT / name, folder)
    for name in ("functions", "layers"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.pem"))
    return folder


@pytest.fixture(scope="module")
def project(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = clone(tmp_path_factory.mktemp("project"))
    (folder / "layers/config/staging.toml").write_text(STAGING)
    (folder / "layers/config/company.pem").write_bytes(Authority().pem)
    for stray in ("layers/config/.env", "layers/core/bellpull/.env", "functions/dashboard/static/.env"):
        (folder / stray).write_text("private")
    built = sam("build", "--config-env", "staging", cwd=folder)
    assert built.returncode == 0, built.stdout
    return folder


@pytest.fixture(scope="module")
def built(project: Path) -> Path:
    return project / ".aws-sam/staging"


def test_the_template_is_valid() -> None:
    validated = sam("validate", "--lint")
    assert validated.returncode == 0, validated.stdout


@pytest.mark.parametrize("name", ["core", "dashboard"])
def test_a_layer_holds_the_pinned_packages_and_nothing_else(built: Path, name: str) -> None:
    layer = built / f"{name.title()}Layer/python"
    pins = re.findall(r"^\S+", (ROOT / f"layers/{name}/requirements.txt").read_text(), re.MULTILINE)
    installed = {path.stem.replace("-", "==").replace("_", "-").lower() for path in layer.glob("*.dist-info")}
    assert installed == set(pins)
    assert not {path.name for path in layer.iterdir()} & {"bellpull_cli", "bin", "flask", "rich", "typer"}
    assert not list(built.rglob(".env"))
    assert sum(path.stat().st_size for path in built.rglob("*")) < 125_000_000, "half of Lambda's limit"


def test_no_function_has_code_of_its_own_that_an_upgrade_could_leave_behind_its_layers(built: Path) -> None:
    for name, function in resources(template(), "AWS::Serverless::Function").items():
        assert [path.name for path in (built / name).iterdir()] == ["README.md"]
        assert (
            built / "FunctionsLayer/python" / function["Handler"].partition(".")[0] / "handler.py"
        ).exists()


def test_the_dashboard_has_its_templates_and_static_files(built: Path) -> None:
    def files(package: Path) -> set[Path]:
        paths = (path for path in package.rglob("*.*") if path.suffix not in (".py", ".pyc"))
        return {path.relative_to(package) for path in paths}

    packed = files(built / "FunctionsLayer/python/dashboard")
    assert packed == files(ROOT / "functions/dashboard")
    assert {path.parts[0] for path in packed} == {"static", "templates"}


def test_every_compiled_module_is_there_for_both_architectures(built: Path) -> None:
    modules = {path: path.read_bytes()[18] for path in built.rglob("*.so")}
    assert {"_rust", "_pydantic_core", "_speedups"} <= {path.name.partition(".")[0] for path in modules}
    assert modules == {
        path.with_name(f"{path.name.partition('.')[0]}.cpython-313-{processor}-linux-gnu.so"): machine
        for path in modules
        for processor, machine in ELF_MACHINES.items()
    }


def test_every_module_has_bytecode_that_outlives_zipping(built: Path) -> None:
    code = "import importlib.util; print(importlib.util.MAGIC_NUMBER.hex())"
    magic = bytes.fromhex(subprocess.check_output([python(), "-c", code], text=True))
    modules = list(built.rglob("*.py"))
    assert {module.relative_to(built).parts[0] for module in modules} == {
        "CoreLayer",
        "DashboardLayer",
        "FunctionsLayer",
    }
    for module in modules:
        bytecode = (module.parent / "__pycache__" / f"{module.stem}.cpython-313.pyc").read_bytes()
        assert (bytecode[:4], bytecode[4] & 1) == (magic, 1), f"{module} is not compiled by hash"


def test_staging_deploys_with_its_own_configuration_and_parameters(project: Path) -> None:
    with emulator() as aws:
        aws.client("s3").create_bucket(Bucket="artifacts")
        options = ("--no-confirm-changeset", "--no-resolve-s3", "--s3-bucket", "artifacts")
        variables = aws.environment | {"SAM_CLI_POLL_DELAY": "0.2"}
        deployed = sam("deploy", "--config-env", "staging", *options, cwd=project, **variables)
        assert deployed.returncode == 0, deployed.stdout

        (stack,) = aws.client("cloudformation").describe_stacks(StackName="bellpull-staging")["Stacks"]
        assert "DashboardUrl" not in str(stack["Outputs"])
        assert {"ParameterKey": "LogRetentionDays", "ParameterValue": "7"} in stack["Parameters"]
        functions = aws.client("lambda").list_functions()["Functions"]
        assert [each["Architectures"] for each in functions] == [["arm64"]] * 4
        s3, files = aws.client("s3"), {}
        for item in s3.list_objects_v2(Bucket="artifacts")["Contents"]:
            if item["Size"] < 1_000_000 and not item["Key"].endswith(".template"):
                body = s3.get_object(Bucket="artifacts", Key=item["Key"])["Body"].read()
                with zipfile.ZipFile(io.BytesIO(body)) as archive:
                    files |= {name: archive.read(name) for name in archive.namelist() if "_config/" in name}
    assert sorted(files) == ["python/bellpull_config/bellpull.toml", "python/bellpull_config/company.pem"]
    assert files["python/bellpull_config/bellpull.toml"].decode() == STAGING


def test_the_dashboard_deploys_when_it_is_asked_for(project: Path) -> None:
    with emulator() as aws:
        aws.client("s3").create_bucket(Bucket="artifacts")
        options = ("--no-confirm-changeset", "--no-resolve-s3", "--s3-bucket", "artifacts")
        options += ("--parameter-overrides", "DashboardEndpoint=true")
        variables = aws.environment | {"SAM_CLI_POLL_DELAY": "0.2"}
        deployed = sam("deploy", "--config-env", "staging", *options, cwd=project, **variables)
        assert deployed.returncode == 0, deployed.stdout

        (api,) = aws.client("apigatewayv2").get_apis()["Items"]
        (stack,) = aws.client("cloudformation").describe_stacks(StackName="bellpull-staging")["Stacks"]
        assert {each["OutputKey"]: each["OutputValue"] for each in stack["Outputs"]}["DashboardUrl"] == api[
            "ApiEndpoint"
        ]
        told = {
            each["Handler"].partition(".")[0]
            for each in aws.client("lambda").list_functions()["Functions"]
            if each["Environment"]["Variables"].get("BELLPULL_DASHBOARD_URL") == api["ApiEndpoint"]
        }
        assert told == {"dashboard", "dispatcher", "poller"}


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("bellpull.toml", f"pol_seconds = 1\n{STAGING}".encode(), "The nearest is poll_seconds"),
        ("company.pem", b"0\x82\x01\n", "company.pem: is not a PEM file"),
        ("app.pem", Authority().server("localhost"), "app.pem: holds a private key"),
    ],
    ids=["a misspelt setting", "not PEM", "a private key"],
)
def test_the_build_refuses(tmp_path: Path, name: str, content: bytes, complaint: str) -> None:
    (clone(tmp_path) / "layers/config" / name).write_bytes(content)
    built = sam("build", "ConfigLayer", cwd=tmp_path)
    assert built.returncode == 1
    assert complaint in built.stdout
    assert "Traceback" not in built.stdout
    assert not (tmp_path / ".aws-sam/build/template.yaml").exists()


def test_the_build_refuses_a_file_that_differs_between_the_processors(tmp_path: Path) -> None:
    for processor in ELF_MACHINES:
        (tmp_path / processor).mkdir()
        (tmp_path / processor / "libfast.so").write_text(processor)
    merge(tmp_path / "aarch64", tmp_path / "layer", "aarch64")
    with pytest.raises(SystemExit, match=r"libfast\.so: differs by processor"):
        merge(tmp_path / "x86_64", tmp_path / "layer", "x86_64")


def test_a_missing_python_is_named(tmp_path: Path) -> None:
    nothing = {"PATH": str(tmp_path), "HOME": str(tmp_path)}
    found = subprocess.run(
        ["/bin/sh", ROOT / "layers/find-python"], cwd=tmp_path, env=nothing, capture_output=True, text=True
    )
    assert (found.returncode, found.stdout) == (1, "")
    assert found.stderr.startswith("Python 3.13 is missing")
