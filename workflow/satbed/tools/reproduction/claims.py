"""A published figure, how to find ours, and the rule by which the two are compared."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pandas as pd

from satbed.results.statistics import half_interval

LEAST_REPEATS = 5
TOLERANCE = 0.1

Values = Callable[[pd.DataFrame], "pd.Series[float]"]
"""A function that takes the included runs, and gives a value for each repeat."""


class Band(NamedTuple):
    """A range of values, such as what we take a published statement to mean."""

    low: float = -math.inf
    high: float = math.inf

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high

    def __str__(self) -> str:
        low, high = (number(edge) for edge in self)
        if self.low == self.high:
            return low
        if self.high == math.inf:
            return f"{low} or more"
        return f"up to {high}" if self.low == -math.inf else f"{low} to {high}"


def about(value: float, within: float | None = None) -> Band:
    within = TOLERANCE * value if within is None else within
    return Band(value - within, value + within)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def value_of(measure: str, **keys: Any) -> Values:
    def values(runs: pd.DataFrame) -> "pd.Series[float]":
        for key, value in keys.items():
            runs = runs[runs[key] == value]
        if runs["repeat"].duplicated().any():
            raise ValueError(f"{keys} match more than one setting")
        # Earlier runs lack the columns that were added since.
        return runs.set_index("repeat").reindex(columns=[measure])[measure].astype(float).dropna()

    return values


def less(first: Values, second: Values) -> Values:
    return lambda runs: (first(runs) - second(runs)).dropna()


def over(first: Values, second: Values) -> Values:
    """Gives values whose mean is the ratio of the two means, with the delta method's spread.

    A mean of each repeat's ratio would be dominated by one very slow baseline.
    """

    def values(runs: pd.DataFrame) -> "pd.Series[float]":
        top, bottom = first(runs).align(second(runs), join="inner")
        if not bottom.mean() > 0:
            return top.iloc[:0]
        ratio = top.mean() / bottom.mean()
        return pd.Series(ratio + (top - ratio * bottom) / bottom.mean(), dtype=float)

    return values


def gain_pct(first: Values, second: Values) -> Values:
    return lambda runs: 100 * (over(first, second)(runs) - 1)


class Verdict(NamedTuple):
    outcome: Literal["Agrees", "Differs", "Cannot tell", "None"]
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.outcome}: {self.detail}" if self.detail else self.outcome


@dataclass(frozen=True)
class Claim:
    what: str
    published: str
    band: Band
    values: Values
    cause: str = ""
    """Why our figure differs, where that follows from the method and needs no experiment."""
    is_one_run: bool = False
    """Whether the published figure is of a single run, and not a mean."""
    compares_links: bool = False
    """Whether it is about how two links differ, so that a trial may change only one of them."""

    def interval(self, values: "pd.Series[float]") -> Band:
        """Gives the 95% interval of our mean, or of one more run if the figure is of one run."""
        mean, half = values.mean(), half_interval(values.std(), len(values))
        if self.is_one_run:
            # One more run varies about the true mean, which ours only estimates.
            half *= math.sqrt(len(values) + 1)
        return Band(mean - half, mean + half)

    def verdict(self, values: "pd.Series[float]", at_full_length: bool = True) -> Verdict:
        if values.empty:
            return Verdict("None", "no run has this figure")
        if not at_full_length:
            return Verdict("None", "short runs")
        if len(values) < LEAST_REPEATS:
            return Verdict("None", "too few runs")
        ours = self.interval(values)
        is_outside = ours.high < self.band.low or ours.low > self.band.high
        if self.is_one_run:
            return Verdict("Differs" if is_outside else "Agrees", f"one run of ours gives {ours}")
        if is_outside:
            return Verdict("Differs")
        if all(map(self.band.holds, ours)):
            return Verdict("Agrees")
        side = "inside" if self.band.holds(values.mean()) else "outside"
        return Verdict("Cannot tell", f"the mean is {side}")


def spread(values: "pd.Series[float]") -> str:
    """Writes the mean and the standard deviation as text."""
    if values.empty:
        return ""
    return number(values.mean()) + f" ± {number(round(values.std(), 4))}" * (len(values) > 1)
