"""What a benchmark yields."""

import statistics
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str = ""
    at_most: float | None = None

    @property
    def missed(self):
        return self.at_most is not None and self.value > self.at_most

    def __str__(self):
        value = f"{self.value:,.0f}" if self.value >= 100 or self.value % 1 == 0 else f"{self.value:.2f}"
        target = (
            f"{'MISSED' if self.missed else 'met'}: at most {self.at_most:g}"
            if self.at_most is not None
            else ""
        )
        return f"  {self.what:<66}{value:>10} {self.unit:<6}{target}".rstrip()


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]
