"""How well the suspected fault fits the published figures, across the sections of the page."""

from collections.abc import Sequence
from typing import NamedTuple

from satbed.tools.reproduction.comparison import EFFECTS, Comparison, Figure
from satbed.tools.reproduction.findings import Findings
from satbed.tools.reproduction.published.report_2020 import FAULT


class Fit(NamedTuple):
    """One published figure, which we have on both the sound link and the faulty one."""

    section: str
    row: Comparison

    @property
    def faulty(self) -> Figure:
        return self.row.trials[FAULT]

    @property
    def effect(self) -> str:
        return self.row.effect_of(FAULT)


def fits(sections: Sequence[Findings]) -> list[Fit]:
    """Gives the figures that were tried with the fault, from the best fit to the worst."""
    found = [
        Fit(findings.section.title, row)
        for findings in sections
        for row in findings.comparisons
        if FAULT in row.trials and row.trials[FAULT].can_be_judged
    ]
    return sorted(found, key=lambda fit: EFFECTS.index(fit.effect))


def tally(found: Sequence[Fit]) -> str:
    def count(outcome: str, figures: Sequence[Figure]) -> int:
        return sum(figure.verdict.outcome == outcome for figure in figures)

    sound, faulty = [fit.row.ours for fit in found], [fit.faulty for fit in found]
    mended = count(
        "Agrees", [it.faulty for it in found if it.row.ours.verdict.outcome == "Differs"]
    )
    return (
        f"Of the {len(found)} figures below, the sound link agrees with {count('Agrees', sound)} "
        f"and differs from {count('Differs', sound)}. The faulty link agrees with "
        f"{count('Agrees', faulty)} and differs from {count('Differs', faulty)}. "
        f"The fault turns {mended} of the sound link's differences into agreements."
    )
