"""The counterparts of the published figures."""

from collections.abc import Iterator, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from satbed.results.figures import style
from satbed.results.figures.run import BESIDE, draw_rates
from satbed.results.figures.sweep import Drawing, label, measures_figure, say
from satbed.results.statistics import POINT
from satbed.tools.reproduction.evidence import (
    FORMS,
    PING_SHOWN_S,
    Evidence,
    counted,
    is_short,
    on_shared_repeats,
    repeats_by_point,
)
from satbed.tools.reproduction.findings import Findings, span
from satbed.tools.reproduction.published import SECTIONS, earlier, report_2020, unpublished

_MEASURES = ("goodput_mbps", "transfer_mbps", "sojourn_mean_ms")
# The article shows these loads over time, and ping at the second.
_SHOWN_LOADS = (20, 100)


def drawings(evidence: Evidence) -> Iterator[Drawing]:
    for section in SECTIONS:
        yield from section_drawings(Findings(section, evidence))


def section_drawings(findings: Findings) -> Iterator[Drawing]:
    """Draws a section's figures. Each is named `NAME` or `NAME.PART`, after the findings."""
    section, name = findings.section, findings.name
    if findings.runs.empty or section is unpublished.AUTO:
        return
    runs = counted(tried := on_shared_repeats(findings.all_runs))
    bars = _bars(runs)
    if section in (report_2020.GEO_SWEEP, report_2020.GEO_SWEEP_1000, report_2020.MEO_SWEEP):
        for queue_kb, part in runs.groupby("queue_kb"):
            if part["channels"].nunique() > 1:
                figure = measures_figure(
                    tried[tried["queue_kb"] == queue_kb], _MEASURES, "channels", "code"
                )
            else:
                figure = settings_figure(part, _MEASURES)
            where = f"{part['link'].iloc[0]}, {queue_kb} kB"
            loads = f"{span(part['channels'])} channels"
            figure.suptitle(f"{where}, {loads}, {part['period_s'].median():.0f} s runs")
            yield Drawing(figure, f"{name}.q{queue_kb}", f"On {where}. {bars}")
        if side_by_side := _sound_beside_faulty(findings):
            yield side_by_side
    elif section is report_2020.MERGING:
        yield Drawing(_merging_figure(runs), name, bars)
    elif section is earlier.QUEUE_SWEEP:
        figure = measures_figure(tried, _MEASURES, "queue_kb", "channels")
        yield Drawing(figure, name, f"Against queue size. {bars}")
    else:
        # With no other traffic, goodput is the transfer's.
        measures = _MEASURES if runs["channels"].any() else _MEASURES[1:]
        yield Drawing(settings_figure(runs, measures), name, bars)
    if section is earlier.LOAD and (figure_over_time := _over_time(findings)):
        caption = "The first repeat in steps of 100 ms, as in the article's figures 2 to 4."
        yield Drawing(figure_over_time, f"{name}.over-time", caption)


def _bars(runs: pd.DataFrame) -> str:
    if (each := span(repeats_by_point(runs))) == "1":
        return "Each point is one run."
    return f"Points are means of {each} runs, and bars one standard deviation either side."


def settings_figure(runs: pd.DataFrame, measures: Sequence[str]) -> Figure:
    """Draws a row for each setting, named by what differs between them."""
    style.use_theme()
    for ending in FORMS:
        runs = runs.assign(study=runs["study"].str.removesuffix(ending))
    keys = [key for key in ("study", *POINT) if runs[key].nunique() > 1] or ["code"]
    if "link" in keys and "study" in keys:
        keys.remove("study")
    settings = list(runs.groupby(keys, sort=False))
    figure = Figure(figsize=(2.8 + 2.4 * len(measures), 0.9 + 0.27 * len(settings)))
    panels = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
    for axes, measure in zip(panels, measures, strict=True):
        for row, (_, part) in enumerate(settings):
            values, colour = part[measure], style.code_colour(part["code"].iloc[0])
            deviation = values.std() if values.count() > 1 else None
            axes.errorbar(values.mean(), row, xerr=deviation, fmt="o", capsize=2, color=colour)
        axes.set(xlabel=label(measure), xlim=(0, 1.08 * axes.get_xlim()[1]))
    names = [", ".join(say(key, part[key].iloc[0]) for key in keys) for _, part in settings]
    panels[0].set_yticks(range(len(names)), names)
    panels[0].set_ylim(len(names) - 0.5, -0.5)
    return figure


def _draw_means(axes: Axes, runs: pd.DataFrame, x: str, measure: str) -> None:
    for code, part in runs.groupby("code", sort=False):
        values = part.groupby(x)[measure].agg(["mean", "std"])
        colour = style.code_colour(str(code))
        axes.errorbar(
            values.index,
            values["mean"],
            values["std"],
            fmt="o-",
            capsize=2,
            color=colour,
            label=code,
        )


def _merging_figure(runs: pd.DataFrame) -> Figure:
    style.use_theme()
    figure = Figure(figsize=(6, 3.2))
    axes = figure.subplots()
    _draw_means(axes, runs, report_2020.FAULT_KEY, "transfer_mbps")
    axes.axhline(report_2020.LONE_MBPS, color=style.GREY, linestyle="--", label="published")
    axes.set(xlabel="Time between interrupts (µs)", ylabel=label("transfer_mbps"), yscale="log")
    axes.legend()
    return figure


def _sound_beside_faulty(findings: Findings) -> Drawing | None:
    faulty = findings.trials.get(report_2020.FAULT)
    if faulty is None:
        return None
    keys = ["queue_kb", "channels", "code", "repeat"]
    matching = (counted(form).merge(faulty[keys].drop_duplicates()) for form in findings.forms)
    sound = max(
        (runs for runs in matching if len(runs) and not is_short(runs)), key=len, default=None
    )
    if sound is None:
        return None
    style.use_theme()
    figure = Figure(figsize=(8, 5.4))
    rows = figure.subplots(2, 2, sharex=True, sharey="row")
    for column, (title, runs) in enumerate((("Sound link", sound), ("Faulty link", faulty))):
        for row, measure in zip(rows, _MEASURES, strict=False):
            _draw_means(row[column], runs, "channels", measure)
            row[0].set_ylabel(label(measure))
        rows[0][column].set_title(f"{title}, {runs['testbed'].iloc[0]} testbed")
        rows[1][column].set(xlabel="Channels", yscale="log")
    rows[0][1].legend()
    caption = f"The sound link, and the one that drops merged segments. {_bars(faulty)}"
    return Drawing(figure, f"{findings.name}.trial", caption)


def _over_time(findings: Findings) -> Figure | None:
    runs = findings.runs
    chosen = runs[(runs["repeat"] == 1) & runs["channels"].isin(_SHOWN_LOADS)].to_dict("records")
    found = [
        (run, series)
        for run in chosen
        if (series := findings.evidence.series(run["study"], run["digest"])) is not None
    ]
    if not found:
        return None
    style.use_theme()
    figure = Figure(figsize=(10, 2.2 * (len(found) + 1)))
    *rates, ping = figure.subplots(len(found) + 1)
    for axes, (run, series) in zip(rates, found, strict=True):
        draw_rates(axes, series, run["capacity_mbps"])
        axes.set(title=f"{run['channels']} channels: {run['regime']}", xlim=(0, run["period_s"]))
    run, series = found[-1]
    start = series[series["time_s"] < PING_SHOWN_S]
    least_ms = min(run["bare_rtt_ms"], run["rtt_min_ms"])
    ping.plot(start["time_s"], least_ms + start["sojourn_ms"], ".", markersize=3, label="ping")
    ping.set(title=f"{run['channels']} channels", xlabel="Time (s)", ylabel="Round trip (ms)")
    ping.legend(**BESIDE)
    return figure
