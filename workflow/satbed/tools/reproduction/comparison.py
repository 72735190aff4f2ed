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

    @cached_property
    def without_change(self) -> Figure:
        """Our figure on the trials' repeats alone, so that both faced the same demand."""
        repeats = {repeat for tried in self.trials.values() for repeat in tried.values.index}
        return Figure(self.claim, self.ours.runs[self.ours.runs["repeat"].isin(repeats)])

    def telling_changes(self) -> list[str]:
        """Lists the changes tried. Where our figure agrees, it lists only those that spoil that."""
        agrees = self.ours.verdict.outcome == "Agrees"
        return [each for each in self.trials if not agrees or self.effect_of(each) == "differs"]

    def effect_of(self, change: str) -> str:
        """Says how our figure stands to the published one with that change."""
        tried = self.trials[change]
        if not tried.can_be_judged:
            return "has too few runs"
        outcome = tried.verdict.outcome
        effect = {"Agrees": "agrees", "Differs": "differs"}.get(outcome, "may agree")
        if self.ours.verdict.outcome != "Differs":
            return effect
        before, (low, high) = self.without_change.values.mean(), self.claim.band
        if self.claim.band.holds(before):
            return effect
        share = (tried.values.mean() - before) / (min(max(before, low), high) - before)
        if share <= 0.5:
            # An interval can reach their figure just by growing wider.
            return "still differs" if outcome == "Differs" else "stays nearer to ours"
        if outcome != "Differs":
            # A prediction interval that holds our own figure too does not single out theirs.
            return "may agree" if self.claim.interval(tried.values).holds(before) else effect
        return "goes past their figure" if share > 1 else "comes over half of the way"

    def verdict(self) -> str:
        """Gives the verdict, and what the trials do to a difference or to an agreement."""
        verdict = self.ours.verdict
        if verdict.outcome not in ("Agrees", "Differs"):
            return str(verdict)
        effects = {change: self.effect_of(change) for change in self.telling_changes()}
        sentences = [
            f"It {effect} with {', '.join(changes)}"
            for effect in EFFECTS
            if (changes := [f"`{change}`" for change in effects if effects[change] == effect])
        ]
        if verdict.outcome == "Differs":
            cause = [self.claim.cause] * bool(self.claim.cause)
            sentences = cause + sentences or ["No cause has been tested"]
        return ". ".join([str(verdict), *sentences])
