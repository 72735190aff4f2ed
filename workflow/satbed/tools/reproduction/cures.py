"""Each cure against plain TCP under the same demand, and whether `auto` meets its aim."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from satbed.measures.columns import SIZE_CLASSES
from satbed.results.statistics import half_interval
from satbed.tools.reproduction.claims import gain_pct, less, value_of

QUIC = "demand.quic_pct"
_STEADY_LINK = "geo16"
_FULL_LOAD = 100
_GOODPUT_AIM_PCT = 15
_TRANSFER_AIM_PCT = 50
_MOST_SLOWDOWN_PCT = 5


@dataclass(frozen=True)
class Change:
    """A mean change from plain TCP, with half of its 95% interval."""

    mean: float
    half: float

    @classmethod
    def of(cls, values: "pd.Series[float]") -> "Change":
        return cls(values.mean(), half_interval(values.std(), len(values)))

    def text(self, digits: int = 0) -> str:
        if not math.isfinite(self.mean):
            return "too slow" if self.mean > 0 else ""
        return f"{self.mean:+.{digits}f}" + f" ± {self.half:.{digits}f}" * pd.notna(self.half)


@dataclass(frozen=True)
class Cure:
    link: str
    channels: int
    quic_pct: float
    code: str
    pairs: int
    goodput_pct: Change
    transfer_pct: Change
    slowest_size: str
    """The class of download size whose median time rose most, or fell least."""
    slowdown_pct: Change
    call_score: Change

    def misses(self) -> list[str]:
        """Names each part of the aim that the mean change misses, or that has no value."""
        is_steady = self.link == _STEADY_LINK
        gains_goodput = is_steady and self.channels < _FULL_LOAD
        met = {
            "goodput": self.goodput_pct.mean >= _GOODPUT_AIM_PCT * gains_goodput,
            "transfer": self.transfer_pct.mean >= _TRANSFER_AIM_PCT * is_steady,
            "downloads": self.slowdown_pct.mean <= _MOST_SLOWDOWN_PCT,
            "calls": self.call_score.mean >= 0,
        }
        return [part for part, is_met in met.items() if not is_met]


def cures(runs: pd.DataFrame) -> Iterator[Cure]:
    """Compares each cure with `uncoded` on each link, under each load and share of QUIC."""
    if runs.empty:
        return
    runs = runs.assign(**{QUIC: runs.reindex(columns=[QUIC])[QUIC].fillna(0)})
    for _, part in runs.groupby(["link", "channels", QUIC], sort=False):
        # A larger queue is a cure too.
        larger = part["code"] + part["queue_kb"].map(", {:,.0f} kB".format)
        is_larger = part["queue_kb"] > part["queue_kb"].min()
        named = part.assign(code=larger.where(is_larger, part["code"]))
        for code in named["code"].unique():
            if code != "uncoded" and (cure := _cure(named, code)).pairs:
                yield cure


def _cure(runs: pd.DataFrame, code: str) -> Cure:
    def gains(measure: str) -> "pd.Series[float]":
        return gain_pct(value_of(measure, code=code), value_of(measure, code="uncoded"))(runs)

    repeats, slowdowns = gains("goodput_mbps").index, {}
    for size in SIZE_CLASSES:
        measure = f"completion_{size}_median_s"
        known = value_of(measure, code="uncoded")(runs).index.intersection(repeats)
        # A run without a median was too slow to have one, and leaving it out would flatter.
        if len(gains(measure)) < len(known):
            slowdowns[size] = Change(math.inf, math.nan)
        elif len(known):
            slowdowns[size] = Change.of(gains(measure))
    slowest = max(slowdowns, key=lambda size: slowdowns[size].mean, default="")
    scores = less(value_of("call_mos", code=code), value_of("call_mos", code="uncoded"))(runs)
    first = runs.iloc[0]
    return Cure(
        link=first["link"],
        channels=first["channels"],
        quic_pct=first[QUIC],
        code=code,
        pairs=len(repeats),
        goodput_pct=Change.of(gains("goodput_mbps")),
        transfer_pct=Change.of(gains("transfer_mbps")),
        slowest_size=slowest,
        slowdown_pct=slowdowns.get(slowest, Change(math.nan, math.nan)),
        call_score=Change.of(scores),
    )
