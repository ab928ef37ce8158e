"""The command line behind `make invoke`. Make passes an empty value for what the user left out."""

import argparse
import signal
import sys

from ..errors import CannotRun
from .engine import find_engine
from .invoke import AWS_IMAGE, invoke
from .samples import NAMES, sample
from .stack import FUNCTIONS


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs `sam local invoke` on a sample, with no AWS account.")
    parser.add_argument("event", help="The name of a sample in events/.")
    parser.add_argument("--function", help="By default, the one that the sample's name begins with.")
    parser.add_argument("--image", help=f"By default, {AWS_IMAGE}.")
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        name = _sample_named(given.event)
        function = _function_named(given.function or name.partition("-")[0])
        invoke(function, name, find_engine(), given.image or AWS_IMAGE)
    except CannotRun as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def _sample_named(given: str) -> str:
    name = given.removeprefix("events/").removesuffix(".json")
    if name not in NAMES:
        problem = f"events/ has no sample named {given}." if given else "No sample was named."
        raise CannotRun("\n  ".join([f"{problem} Run `make invoke EVENT=NAME` with one of these:", *NAMES]))
    try:
        sample(name)
    except ValueError as error:
        raise CannotRun(f"events/{name}.json is not valid JSON: {error}") from None
    return name


def _function_named(given: str) -> str:
    """Returns the logical id of the function that has this logical id or package."""
    for package, logical_id in FUNCTIONS.items():
        if given.lower() in (package, logical_id.lower()):
            return logical_id
    raise CannotRun(f"There is no function {given}. Set FUNCTION to one of {', '.join(FUNCTIONS.values())}.")


if __name__ == "__main__":
    main()
