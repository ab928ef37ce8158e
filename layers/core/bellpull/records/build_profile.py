"""Where one finished build's time went. It is stored in the build's report."""

from bellpull.records.observations import StageState
from bellpull.value import Value


class StageTime(Value):
    name: str
    state: StageState
    #: How many seconds after the run's build the stage began, and how long it took.
    start: int
    seconds: int


class BuildProfile(Value):
    """Names are redacted and clipped. A repository that shows no names gets only `saved_seconds`."""

    #: In the order in which they began. If there is no room for all, the quickest passes are left out.
    stages: tuple[StageTime, ...] = ()
    more_stages: int = 0
    #: The stages that the build was told to reuse, each with the seconds that it took when it last ran.
    reused: dict[str, int] = {}
    #: How much less time those stages took in this build.
    saved_seconds: int = 0
    #: The seconds of the slowest few tests that passed.
    slowest_tests: dict[str, float] = {}
    #: The tests and stages that this build showed to be flaky, by the name of their `FailureHistory`.
    flakes: tuple[str, ...] = ()
