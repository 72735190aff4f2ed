import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from satbed.cli.main import main
from satbed.measures.columns import SIZE_CLASSES
from satbed.pipeline.sweep import Sweep
from satbed.pipeline.workspace import Workspace
from satbed.results.figures.gallery import Exhibit
from satbed.tools.reproduction.claims import LEAST_REPEATS, Claim, about, over, value_of
from satbed.tools.reproduction.collect import collect, published_sweeps
from satbed.tools.reproduction.comparison import Comparison
from satbed.tools.reproduction.cures import QUIC, cures
from satbed.tools.reproduction.evidence import FORMS, TRIALS, Evidence
from satbed.tools.reproduction.fault import fits, tally
from satbed.tools.reproduction.figures import drawings, section_drawings
from satbed.tools.reproduction.findings import Findings
from satbed.tools.reproduction.page import reproduction_page
from satbed.tools.reproduction.published import SECTIONS, earlier, report_2020, unpublished
from satbed.tools.reproduction.published.section import SHAPER, TITRATED
from support import ROOT, satbed
from support.guests import measured, needs_kernel
from support.workspaces import made_up_run


def sweeps(root):
    return {sweep.name: sweep for sweep in published_sweeps(Workspace(root))}


@pytest.mark.parametrize(
    ("values", "at_full_length", "verdict"),
    [
        ([9.5, 10, 10.5, 10.2, 9.8], True, "Agrees"),
        ([12, 12.1, 12.2, 12, 12], True, "Differs"),
        ([5, 20, 12, 8, 15], True, "Cannot tell: the mean is outside"),
        ([5, 15, 10, 8, 12], True, "Cannot tell: the mean is inside"),
        ([10, 10, 10, 10], True, "None: too few runs"),
        ([10, 10, 10, 10, 10], False, "None: short runs"),
    ],
)
def test_a_verdict_needs_the_published_period_and_enough_repeats(values, at_full_length, verdict):
    claim = Claim("rate", "10", about(10), value_of("goodput_mbps"))
    assert str(claim.verdict(pd.Series(values, dtype=float), at_full_length)) == verdict


@pytest.mark.parametrize(("published", "outcome"), [(14.8, "Agrees"), (14.9, "Differs")])
def test_a_single_run_is_judged_by_the_prediction_interval(published, outcome):
    claim = Claim("rate", "", about(published, 0), value_of("goodput_mbps"), is_one_run=True)
    # 2.776 * 1.581 * sqrt(1 + 1/5) is 4.81.
    verdict = claim.verdict(pd.Series([8.0, 9, 10, 11, 12]))
    assert verdict == (outcome, "one run of ours gives 5.19 to 14.8")


def rates(values, study="load", testbed="virtual"):
    keys = {"study": study, "testbed": testbed, "period_s": 600}
    return pd.DataFrame({"repeat": range(len(values)), "rate": values} | keys)


def test_a_difference_names_the_trials_that_remove_it_and_those_that_do_not():
    claim, ours = Claim("rate", "10", about(10), value_of("rate")), [rates([20] * 5)]
    trials = {"a": [10] * 5, "b": [19] * 5, "c": [5, 15, 10, 8, 12], "d": [10] * 2, "e": [3] * 5}
    trials |= {"f": [15] * 5, "g": [30] * 5}
    assert Comparison(claim, ours, {}).verdict() == "Differs. No cause has been tested"
    assert Comparison(claim, ours, {key: rates(trials[key]) for key in trials}).verdict() == (
        "Differs. It agrees with `a`. It may agree with `c`. It goes past their figure with `e`. "
        "It comes over half of the way with `f`. It still differs with `b`, `g`"
    )


def test_a_trial_that_only_widens_the_spread_does_not_explain_a_single_run():
    claim = Claim("rate", "10", about(10, 0), value_of("rate"), is_one_run=True)
    trials = {"wider": rates([16, 18, 20, 24, 27]), "nearer": rates([10, 11, 12, 13, 14])}
    trials["both"] = rates([8, 11, 14, 17, 20])
    row = Comparison(claim, [rates([20] * 5)], trials)
    assert row.verdict().endswith(
        "It agrees with `nearer`. It may agree with `both`. It stays nearer to ours with `wider`"
    )


def test_an_agreement_names_the_trials_that_spoil_it():
    claim = Claim("rate", "10", about(10), value_of("rate"))
    trials = {"harmless": rates([10] * 5), "harmful": rates([5] * 5)}
    row = Comparison(claim, [rates([10] * 5)], trials)
    assert row.verdict() == "Agrees. It differs with `harmful`"


def test_a_trial_is_compared_with_our_runs_under_the_same_demand():
    claim = Claim("rate", "10", about(10), value_of("rate"))
    row = Comparison(claim, [rates([20] * 5 + [40] * 5)], {"idle": rates([20] * 5)})
    assert (row.without_change.spread, row.effect_of("idle")) == ("20 ± 0", "still differs")


def test_a_figure_leaves_out_the_repeats_that_only_its_baseline_has(tmp_path):
    sweep, evidence = sweeps(tmp_path)["titrator"], Evidence(tmp_path / "evidence")
    for cell in sweep.cells:
        if cell.channels == 50 and (cell.repeat <= 5 or cell.code == TITRATED):
            made_up_run(sweep, cell, period_s=600, goodput_mbps=cell.repeat)
    collect(Workspace(tmp_path), evidence)
    ((figure, _, caption),) = section_drawings(Findings(report_2020.TITRATOR, evidence))
    assert [point.lines[0].get_xdata()[0] for point in figure.axes[0].containers] == [3] * 6
    assert "means of 5 runs" in caption


def test_plain_tcp_joins_a_trial_though_another_trial_changes_the_tunnel(tmp_path):
    sweep, evidence = sweeps(tmp_path)["field-trials"], Evidence(tmp_path / "evidence")
    for cell in sweep.cells:
        if cell.link == "geo16" and cell.repeat == 1:
            made_up_run(sweep, cell, period_s=600)
    collect(Workspace(tmp_path), evidence)
    trials = Findings(earlier.FIELD, evidence).trials
    assert [*trials["link.loss_pct: 1"]["code"]] == ["uncoded", "adaptive-transfer"]


def test_runs_collected_before_a_study_changed_its_trials_get_its_new_keys(tmp_path):
    evidence, name = Evidence(tmp_path / "evidence"), "geo-sweep-1000-trials"
    for root, repeat in ((tmp_path / "first", 1), (tmp_path / "second", 2)):
        sweep = sweeps(root)[name]
        cell = next(cell for cell in sweep.cells if cell.repeat == repeat)
        made_up_run(sweep, cell, period_s=600)
        collect(Workspace(root), evidence)
        runs, table = evidence.all_runs(name), evidence.folder / name / "runs.csv"
        earlier_study = runs.drop(columns="study").rename(
            columns={"protocol.pacing": "link.loss_pct"}
        )
        earlier_study.to_csv(table, index=False)
    assert [*runs["protocol.pacing"]] == [sweep.points.columns(cell)["protocol.pacing"]] * 2
    assert "link.loss_pct" not in runs
    assert [*runs["trial"]] == [report_2020.FAULT] * 2


def test_the_fault_is_shown_where_it_fits_and_where_it_spoils_an_agreement(tmp_path):
    found, evidence = sweeps(tmp_path), Evidence(tmp_path / "evidence")
    for name, mbps, flows in (("geo-sweep-excerpt", 14, 430), ("geo-sweep-trials", 0.112, 200)):
        for cell in found[name].cells:
            is_sound_or_faulty = set(dict(cell.varied)) <= {report_2020.FAULT_KEY}
            if cell.code == "uncoded" and cell.channels in (0, 500) and is_sound_or_faulty:
                measures = {"transfer_mbps": mbps, "flows_connected": flows}
                made_up_run(found[name], cell, period_s=600, **measures)
    collect(Workspace(tmp_path), evidence)
    findings = Findings(report_2020.GEO_SWEEP, evidence)
    both = fits([findings])
    assert [(fit.row.claim.published, fit.effect) for fit in both] == [
        ("0.112", "agrees"),
        ("about 430", "differs"),
    ]
    assert tally(both[:1]).endswith(
        "agrees with 0 and differs from 1. The faulty link agrees with 1 and differs from 0. "
        "The fault turns 1 of the sound link's differences into agreements."
    )
    assert "turns 0 of" in tally(both[1:])
    assert "turns 1 of" in tally(both)
    assert findings.other_trials() == []


def test_a_trial_of_one_link_is_compared_with_the_other_as_it_is():
    values = over(value_of("rate", link="a"), value_of("rate", link="b"))
    claim = Claim("ratio", "2", about(2), values, compares_links=True)
    ours = pd.concat([rates([10] * 5).assign(link=link) for link in "ab"])
    halved = rates([5] * 5).assign(link="b")
    # A change of TCP would have to be made on both links.
    trials = {"link.loss_pct: 1": halved, "protocol.pacing: true": halved}
    assert Comparison(claim, [ours], trials).verdict() == (
        "Differs. It agrees with `link.loss_pct: 1`"
    )


def test_too_few_virtual_runs_do_not_displace_embedded_ones():
    claim, embedded = Claim("rate", "10", about(10), value_of("rate")), rates([9] * 5, "a", "rack")
    few, enough = (Comparison(claim, [rates([10] * count), embedded], {}) for count in (4, 5))
    assert (few.ours.basis, few.cross_check) == ("5 rack, 600 s", None)
    shorter = Comparison(claim, [rates([10] * 5), embedded.assign(period_s=120)], {})
    assert shorter.cross_check is None
    assert (enough.ours.basis, enough.cross_check.spread) == ("5 virtual, 600 s", "9 ± 0")


def test_autos_aim_depends_on_the_link_and_the_load():
    def misses(link, channels, **changes):
        plain = {"goodput_mbps": 10, "transfer_mbps": 1, "call_mos": 3, "code": "uncoded"}
        plain |= {f"completion_{size}_median_s": 1 for size in SIZE_CLASSES}
        auto = plain | {"code": "auto", "goodput_mbps": 11, "transfer_mbps": 1.2} | changes
        rows = [each | {"repeat": repeat} for each in (plain, auto) for repeat in (1, 2)]
        # Joined with a study that varies QUIC, one that does not has an empty column.
        keys = {"link": link, "queue_kb": 120, "channels": channels, QUIC: float("nan")}
        (cure,) = cures(pd.DataFrame(rows).assign(**keys))
        return cure.misses()

    assert misses("geo16", 50) == ["goodput", "transfer"]
    assert misses("geo16", 100, transfer_mbps=1.6) == misses("meo64", 50) == []
    assert misses("leo", 50, completion_large_median_s=1.06, call_mos=2.9) == ["downloads", "calls"]
    assert misses("leo", 50, completion_huge_median_s=None) == ["downloads"]


def test_a_larger_queue_is_compared_with_plain_tcp_at_the_smallest():
    settings = (("uncoded", 1320, 13), ("uncoded", 120, 10), ("auto", 120, 12))
    rows = [
        {"code": code, "queue_kb": queue_kb, "goodput_mbps": mbps, "repeat": 1}
        for code, queue_kb, mbps in settings
    ]
    found = cures(pd.DataFrame(rows).assign(link="geo16", channels=50))
    gains = {cure.code: round(cure.goodput_pct.mean) for cure in found}
    assert gains == {"uncoded, 1,320 kB": 30, "auto": 20}


def test_one_crawling_baseline_does_not_carry_a_ratio():
    rates = {"code": list("aaabbb"), "repeat": [1, 2, 3] * 2, "rate": [2, 2, 2, 0.001, 2, 2]}
    ratio = over(value_of("rate", code="a"), value_of("rate", code="b"))(pd.DataFrame(rates))
    assert ratio.mean() == pytest.approx(1.5, rel=0.001)


def test_every_study_has_a_section_and_a_short_form(tmp_path):
    found = sweeps(tmp_path)
    families = {name for section in SECTIONS for name in section.studies}
    forms = {family + ending for family in families for ending in (*FORMS, TRIALS)}
    assert set(found) - forms == {"single-flow-causes"}
    assert len(found["geo-sweep"].cells) == 1320
    for family in families - {*report_2020.MERGING.studies, *unpublished.AUTO.studies}:
        full, short = found[family], found[f"{family}-short"]
        assert len(short.cells) <= 60
        assert short.study.protocol.duration_s >= 90
        assert set(short.cells) <= set(full.cells)
        assert (short.study.demand, short.study.links) == (full.study.demand, full.study.links)


def test_an_excerpt_shares_its_runs_with_its_study_and_has_enough_for_a_verdict(tmp_path):
    found = sweeps(tmp_path)
    excerpts = [name for name in found if name.endswith("-excerpt")]
    assert "fast-links-excerpt" in excerpts
    for name in excerpts:
        excerpt, full = found[name], found[name.removesuffix("-excerpt")]
        assert set(excerpt.cells) < set(full.cells)
        assert max(cell.repeat for cell in excerpt.cells) >= LEAST_REPEATS
        last = excerpt.cells[-1]
        assert (excerpt.run(last).folder == full.run(last).folder) == (name != "meo-sweep-excerpt")


def test_every_claim_finds_its_cells_in_each_form(tmp_path):
    found = sweeps(tmp_path)
    measures = "goodput_mbps transfer_mbps throughput_mbps utilisation_pct flows flows_connected"
    ones = dict.fromkeys([*measures.split(), "period_s", "rtt_max_early_ms"], 1)
    ones |= dict.fromkeys(["transfer_sender_mbps", "flows_concurrent", "byte_loss_pct"], 1)
    for section in filter(lambda section: section.claims, SECTIONS):
        partial_when_short = (
            report_2020.SINGLE_FLOW,
            report_2020.GEO_SWEEP_1000,
            report_2020.MEO_SWEEP,
        )
        for ending in FORMS[:-1] if section in partial_when_short else FORMS:
            if section.studies[0] + ending not in found:
                continue
            names = (*section.studies, *section.refers_to)
            cells = [cell for name in names for cell in found[name + ending].cells]
            runs = pd.DataFrame(cell.model_dump() | ones for cell in cells)
            assert [claim.what for claim in section.claims if claim.values(runs).empty] == []


def test_runs_become_a_page_and_later_ones_join_them(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["reproduce"]) == 2
    assert "satbed run load-short" in capsys.readouterr().err

    def store(root, repeats):
        sweep = sweeps(root)["single-flow"]
        for cell in sweep.cells:
            if cell.link == SHAPER and cell.code == "uncoded" and cell.repeat in repeats:
                made_up_run(sweep, cell, cell.repeat != 6, period_s=120, transfer_mbps=cell.repeat)

    store(tmp_path / "colleague", [1, 2, 3])
    collect(Workspace(tmp_path / "colleague"), Evidence(tmp_path / "both"))
    store(tmp_path, [3, 4, 5, 6])
    assert main(["reproduce", "--evidence", "both", "--collect"]) == 0
    page = Path(capsys.readouterr().out.strip())
    row = "| `uncoded`, Mb/s | 8.7 | 7.83 to 9.57 | 3 ± 1.58 | 5 embedded, 120 s | Differs. No"
    assert row in page.read_text()
    assert "Left out: 1 invalid" in page.read_text()
    drawn = sorted(path.name for path in page.parent.glob("figures/single-flow.*"))
    assert drawn == ["single-flow.pdf", "single-flow.png"]


def test_runs_shared_with_another_study_do_not_displace_a_whole_short_form(tmp_path):
    found, evidence = sweeps(tmp_path), Evidence(tmp_path / "evidence")
    made_up_run(found["titrator"], found["titrator"].cells[0], period_s=600)
    for cell in found["titrator-short"].cells:
        made_up_run(found["titrator-short"], cell, period_s=90)
    collect(Workspace(tmp_path), evidence)
    assert "`titrator-short`: 6 runs of 90 s" in Findings(report_2020.TITRATOR, evidence).basis()


def test_a_claim_may_use_the_runs_of_another_section_which_its_figure_leaves_out(tmp_path):
    found, evidence = sweeps(tmp_path), Evidence(tmp_path / "evidence")
    for name, mbps in (("geo-sweep-excerpt", 4), ("geo-sweep-1000-excerpt", 5.75)):
        for cell in found[name].cells:
            if (cell.channels, cell.code) == (20, TITRATED):
                made_up_run(found[name], cell, period_s=600, goodput_mbps=mbps)
    collect(Workspace(tmp_path), evidence)
    findings = Findings(report_2020.GEO_SWEEP_1000, evidence)
    (row,) = (row for row in findings.comparisons if row.claim.published == "1.5 to 2")
    assert (row.ours.spread, row.verdict()) == ("1.75 ± 0", "Agrees")
    assert set(findings.runs["queue_kb"]) == {1000}
    assert "leaves out settings of the full study" in findings.basis()


def test_neighbouring_loads_with_one_finding_are_given_as_a_range_for_each_queue(tmp_path):
    sweep, evidence = sweeps(tmp_path)["meo-sweep"], Evidence(tmp_path / "evidence")
    gaining = {400: (0, 20, 50, 200), 1000: (20, 50)}
    for cell in sweep.cells:
        if cell.code in ("uncoded", "pep") and cell.channels <= 200 and cell.repeat <= 2:
            gain = cell.code == "pep" and cell.channels in gaining[cell.queue_kb]
            made_up_run(sweep, cell, period_s=600, goodput_mbps=10 + gain, transfer_mbps=1)
    collect(Workspace(tmp_path), evidence)
    rest = "channels; elsewhere the repeats cannot tell them apart."
    assert Findings(report_2020.MEO_SWEEP, evidence).distinctions() == [
        f"`pep` against `uncoded` (400 kB): goodput is higher at 0 to 50, 200 {rest}",
        f"`pep` against `uncoded` (1000 kB): goodput is higher at 20, 50 {rest}",
    ]


@needs_kernel
def test_virtual_runs_join_embedded_ones_and_can_be_repeated_from_the_evidence(tmp_path):
    workspace, evidence = Workspace(tmp_path), Evidence(tmp_path / "evidence")
    embedded = sweeps(tmp_path)["single-flow-short"]
    made_up_run(embedded, embedded.cells[0], period_s=90)
    collect(workspace, evidence)
    virtual = Sweep.load(embedded.source, workspace, "virtual")
    virtual.ready_kernel()
    measured(virtual.study.settings(virtual.cells[0]), tmp_path)
    collect(workspace, evidence, "virtual")
    assert sorted(evidence.all_runs(virtual.name)["testbed"]) == ["embedded", "virtual"]

    shutil.rmtree(tmp_path / "data/runs")
    words = "verify", embedded.source, "--testbed", "virtual", "--evidence", "evidence", "--json"
    assert json.loads(satbed(*words, cwd=tmp_path).stdout)["identical"] == 1
    table = evidence.folder / virtual.name / "runs.csv"
    outcome = evidence.runs_on(virtual.name, "virtual")["outcome"].iloc[0]
    table.write_text(table.read_text().replace(outcome, "another"))
    assert satbed(*words, cwd=tmp_path).returncode == 1


@pytest.fixture
def shipped(tmp_path):
    (tmp_path / ".dvc").mkdir()
    for name in (".dvc/config", "evidence.dvc"):
        shutil.copy(ROOT / name, tmp_path / name)
    shutil.copytree(ROOT / "evidence-store", tmp_path / "evidence-store")
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    subprocess.run([sys.executable, "-m", "dvc", "pull", "--quiet"], cwd=tmp_path, check=True)
    return Evidence(tmp_path / "evidence")


def test_the_shipped_page_is_what_the_shipped_evidence_gives(shipped):
    figures = [Exhibit(name, Path(f"{name}.png"), text) for _, name, text in drawings(shipped)]
    assert reproduction_page(shipped, figures) == (ROOT / "docs/reproduction.md").read_text()
    assert sum(path.stat().st_size for path in ROOT.glob("evidence-store/**/*")) < 20e6


def test_each_shipped_difference_has_a_cause_or_causes_ruled_out(shipped):
    rows = [row for section in SECTIONS for row in Findings(section, shipped).comparisons]
    assert [row.claim.what for row in rows if not row.ours.can_be_judged] == []
    differences = [row for row in rows if row.ours.verdict.outcome == "Differs"]
    assert differences
    unexplained = [
        row.claim.what
        for row in differences
        if not {"agrees", "still differs"} & set(map(row.effect_of, row.trials))
    ]
    assert unexplained == []
