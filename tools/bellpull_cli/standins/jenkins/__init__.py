"""A stateful Jenkins that is as awkward as the real one, and a remote control for it.

Start at `Jenkins`. The modules `multibranch`, `children` and `git` tell how to drive multibranch projects,
builds that are made of builds, and Git data.
"""

from bellpull_cli.standins.jenkins.builds import Build
from bellpull_cli.standins.jenkins.causes import Cause
from bellpull_cli.standins.jenkins.jobs import BOT_PARAMETERS, Job
from bellpull_cli.standins.jenkins.multibranch import BranchJob, MultibranchProject
from bellpull_cli.standins.jenkins.outcomes import Case, HugeLog, Stage, Step
from bellpull_cli.standins.jenkins.scheduler import QueueItem
from bellpull_cli.standins.jenkins.server import Jenkins

__all__ = [
    "BOT_PARAMETERS",
    "BranchJob",
    "Build",
    "Case",
    "Cause",
    "HugeLog",
    "Jenkins",
    "Job",
    "MultibranchProject",
    "QueueItem",
    "Stage",
    "Step",
]
