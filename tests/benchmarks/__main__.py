"""`python -m tests.benchmarks [NAME…]`. Exits with 1 if a target is missed."""

import importlib
import sys

from tests.support.world import quiet

NAMES = (
    "comments",
    "polling",
    "multibranch",
    "reports",
    "excerpts",
    "children",
    "calls",
    "long_history",
    "organisation",
    "dashboard",
    "parser_start",
    "latency",
    "burst",
    "serve_memory",
    "write_budget",
    "many_pipelines",
)

missed = False
for name in sys.argv[1:] or NAMES:
    benchmark = importlib.import_module(f"{__package__}.{name}")
    print(f"{name}: {benchmark.__doc__.splitlines()[0]}", flush=True)
    with quiet():
        figures = list(benchmark.figures())
    print(*figures, "", sep="\n", flush=True)
    missed |= any(figure.missed for figure in figures)
sys.exit(missed)
