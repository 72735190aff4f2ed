"""The reproduction page, in Markdown."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from satbed.results.figures.gallery import Exhibit
from satbed.tools.reproduction.claims import LEAST_REPEATS, TOLERANCE
from satbed.tools.reproduction.cures import cures
from satbed.tools.reproduction.evidence import Evidence, joined
from satbed.tools.reproduction.fault import fits, tally
from satbed.tools.reproduction.findings import Findings
from satbed.tools.reproduction.published import SECTIONS
from satbed.tools.reproduction.published.report_2020 import MERGING
from satbed.tools.reproduction.published.unpublished import AUTO


def reproduction_page(evidence: Evidence, figures: Sequence[Exhibit]) -> str:
    sections = [Findings(section, evidence) for section in SECTIONS]
    runs = joined([runs for each in sections for runs in (*each.forms, each.all_trial_runs)])
    runs = runs.drop_duplicates("digest")
    by_section: dict[str, list[Exhibit]] = {}
    for figure in figures:
        by_section.setdefault(figure.name.partition(".")[0], []).append(figure)
    template = jinja2.Template(
        Path(__file__).with_name("page.md.j2").read_text(encoding="utf-8"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    text: str = template.render(
        sections=sections,
        figures=by_section,
        testbeds=list(runs.groupby(["testbed", "kernel", "cores", "cpu"], dropna=False)),
        cures={each.name: list(cures(each.runs)) for each in sections if each.section is AUTO},
        fits={MERGING.studies[0]: fits(sections)},
        tally=tally,
        least_repeats=LEAST_REPEATS,
        tolerance=TOLERANCE,
    )
    return text
