"""Where the report on a build that still runs is kept.

It has a partition of its own, so nothing that looks for a finished build's report can find or overwrite it.
"""

from bellpull.records.report import Report
from bellpull.records.request import Request
from bellpull.records.run import Run


def early_report_of(request: Request, run: Run, number: int) -> Report:
    """Returns an empty report with the key of the early report on the run's build of this number."""
    return Report.of(request, run, number).replace(subject=f"{request.subject}/early/{request.id}")
