"""One published figure beside ours, and beside ours with one setting changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from satbed.tools.reproduction.claims import Claim, Verdict, spread
from satbed.tools.reproduction.evidence import is_short, joined

EFFECTS = (
    *("agrees", "may agree", "goes past their figure"),
    *("comes over half of the way", "stays nearer to ours", "still differs", "differs"),
)


@dataclass(frozen=True)
class Figure:
    """Our values for a claim, from one form of its study on one testbed."""

    claim: Claim
    runs: pd.DataFrame

    @cached_property
    def values(self) -> "pd.Series[float]":
        return self.claim.values(self.runs) if len(self.runs) else pd.Series(dtype=float)

    @property
    def testbed(self) -> str:
        return str(self.runs["testbed"].iloc[0]) if len(self.runs) else ""

    @property
    def period_s(self) -> int:
        return round(self.runs["period_s"].median()) if len(self.runs) else 0

    @property
    def can_be_judged(self) -> bool:
        return self.verdict.outcome != "None"

    @property
    def verdict(self) -> Verdict:
        return self.claim.verdict(self.values, len(self.runs) > 0 and not is_short(self.runs))

    @property
    def spread(self) -> str:
        return spread(self.values)

    @property
    def basis(self) -> str:
        if self.values.empty:
            return ""
        return f"{len(self.values)} {self.testbed}, {self.period_s} s"


class Comparison:
    def __init__(
        self, claim: Claim, forms: Sequence[pd.DataFrame], trials: Mapping[str, pd.DataFrame]
    ):
        """`forms` holds the runs that count of each form and testbed, the preferred ones first."""
        self.claim = claim
        found = [each for runs in forms if len((each := Figure(claim, runs)).values)]
        judged = [each for each in found if each.can_be_judged]
        self.ours = next(iter(judged + found), Figure(claim, pd.DataFrame()))
        in_real_time = (it for it in judged if it.testbed != "virtual" and self._is_as_long(it))
        self.cross_check = next(in_real_time, None) if self.ours.testbed == "virtual" else None
        tried = {change: self._tried(change, runs) for change, runs in trials.items()}
        self.trials = {change: each for change, each in tried.items() if self._is_as_long(each)}

    def _tried(self, change: str, runs: pd.DataFrame) -> Figure:
        if self.claim.compares_links and change.startswith("link.") and len(base := self.ours.runs):
            unchanged = ~base["link"].isin(runs["link"]) & base["testbed"].isin(runs["testbed"])
            runs = joined([runs, base[unchanged]])
        return Figure(self.claim, runs)

    def _is_as_long(self, other: Figure) -> bool:
        return len(other.values) > 0 and other.period_s == self.ours.period_s

    def effect_of(self, change: str) -> str:
        """Says how our figure stands to the published one with that change."""
        tried = self.trials[change]
        if not tried.can_be_judged:
            return "has too few runs"
        outcome = tried.verdict.outcome
        effect = {"Agrees": "agrees", "Differs": "differs"}.get(outcome, "may agree")
        if self.ours.verdict.outcome != "Differs":
            return effect
        before, (low, high) = self.ours.values.mean(), self.claim.band
        share = (tried.values.mean() - before) / (min(max(before, low), high) - before)
        if share <= 0.5:
            # An interval can reach their figure just by growing wider.
            return "still differs" if outcome == "Differs" else "stays nearer to ours"
        if outcome != "Differs":
            return effect
        return "goes past their figure" if share > 1 else "comes over half of the way"

    def verdict(self) -> str:
        """Gives the verdict. For a difference, it adds what the trials show of its cause."""
        verdict = self.ours.verdict
        if verdict.outcome != "Differs":
            return str(verdict)
        sentences = [self.claim.cause] * bool(self.claim.cause)
        effects = {change: self.effect_of(change) for change in self.trials}
        for effect in EFFECTS:
            if changes := [f"`{change}`" for change in effects if effects[change] == effect]:
                sentences.append(f"It {effect} with {', '.join(changes)}")
        return ". ".join([str(verdict), *(sentences or ["No cause has been tested"])])
