"""Connects to a stack, on AWS or in a running `serve`, and explains AWS's errors."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import boto3
from botocore import exceptions
from botocore.config import Config

from bellpull.aws.store import Conflict, NewerFormat

from ..errors import CannotRun
from ..stack.emulator import REGION, sealed_session
from . import serve_discovery
from .options import Target
from .stack import Resource, Stack

_SIGN_IN_ADVICE = (
    "Sign in (`aws login`, `aws sso login` or `aws configure`),"
    " or choose a profile with --profile or AWS_PROFILE."
)
_BAD_CREDENTIALS_CODES = (
    "ExpiredToken",
    "InvalidClientTokenId",
    "UnrecognizedClient",
    "SignatureDoesNotMatch",
)


def connect(target: Target) -> Stack:
    """Returns the stack with its resources listed. Call it within `aws_errors`."""
    if target.serve is None:
        client = cache(_aws_client_factory(target))
        name = target.name
    elif target != Target(serve=target.serve):
        raise CannotRun("--serve takes the place of AWS. Leave out --stack-name, --profile and --region.")
    else:
        from ..stack.deployment import STACK_NAME

        client = cache(_emulator_client_factory(serve_discovery.endpoint(target.serve)))
        name = STACK_NAME
    cloudformation = client("cloudformation")
    try:
        (description,) = cloudformation.describe_stacks(StackName=name)["Stacks"]
    except exceptions.ClientError as error:
        if error.response["Error"]["Code"] != "ValidationError":
            raise
        raise CannotRun(
            f"There is no stack named {name} in {cloudformation.meta.region_name}."
            " Deploy it, or choose another with --stack-name, --region or --profile."
        ) from None
    resources = {
        summary["LogicalResourceId"]: Resource(summary["ResourceType"], summary["PhysicalResourceId"])
        for page in cloudformation.get_paginator("list_stack_resources").paginate(StackName=name)
        for summary in page["StackResourceSummaries"]
        if summary.get("PhysicalResourceId") and summary["ResourceStatus"] != "DELETE_COMPLETE"
    }
    return Stack(client, description, resources, embedded=target.serve is not None)


def _aws_client_factory(target: Target) -> Callable[[str], Any]:
    # The AWS and SAM command lines read AWS_REGION; boto3 alone does not.
    region = target.region or os.environ.get("AWS_REGION") or None
    session = boto3.Session(profile_name=target.profile, region_name=region)
    if not session.get_credentials():
        raise exceptions.NoCredentialsError
    client: Callable[..., Any] = session.client
    return partial(client, config=Config(connect_timeout=10, retries={"mode": "standard"}))


def _emulator_client_factory(url: str) -> Callable[[str], Any]:
    """Returns a maker of clients that never use the user's own credentials or proxies."""
    return partial(
        sealed_session().create_client,
        region_name=REGION,
        endpoint_url=url,
        aws_access_key_id="test",
        aws_secret_access_key="test",
        config=Config(proxies={}, retries={"total_max_attempts": 1}),
    )


@contextmanager
def aws_errors() -> Iterator[None]:
    """Turns the errors of AWS and of the table into a `CannotRun` that says what to do."""
    try:
        yield
    except exceptions.NoCredentialsError:
        raise CannotRun(
            f"No AWS credentials were found. {_SIGN_IN_ADVICE}"
            " For a running `bellpull serve`, use --serve PORT."
        ) from None
    except exceptions.NoRegionError:
        raise CannotRun("No AWS region is set. Use --region, or set AWS_REGION.") from None
    except (exceptions.ProfileNotFound, exceptions.SSOError, exceptions.TokenRetrievalError) as error:
        raise CannotRun(f"{str(error).rstrip('.')}. {_SIGN_IN_ADVICE}") from None
    except exceptions.BotoCoreError as error:
        raise CannotRun(f"AWS could not be called: {error}") from None
    except exceptions.ClientError as error:
        details = error.response.get("Error", {})
        code, message = details.get("Code", ""), details.get("Message", "")
        if str(code).startswith(_BAD_CREDENTIALS_CODES):
            raise CannotRun(f"AWS refused your credentials ({code}). {_SIGN_IN_ADVICE}") from None
        raise CannotRun(f"AWS refused {error.operation_name} ({code}): {message}") from None
    except NewerFormat as error:
        raise CannotRun(f"The stack is newer than this command ({error}). Upgrade `bellpull`.") from None
    except Conflict:
        raise CannotRun("Someone else kept changing the same record. Try again.") from None
