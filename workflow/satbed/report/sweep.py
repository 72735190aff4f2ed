"""A study's measures against load and against queue size, and the differences between codes."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from satbed.analysis.columns import COLUMNS
from satbed.analysis.statistics import CONFIDENCE, POINT
from satbed.report.style import GREY, code_colour, code_markers, draw_capacity, use_theme

PANELS = (
    *("goodput_mbps", "throughput_mbps", "transfer_mbps"),
    *("sojourn_mean_ms", "byte_loss_pct", "flows"),
)
_COMPARED = ("goodput_mbps", "transfer_mbps", "sojourn_mean_ms")
_AXIS = {"channels": "Load (channels)", "queue_kb": "Queue (kB)", "code": "Code"}
_AGAINST = {"channels": "load", "queue_kb": "queue size", "code": "code"}
_MOST_SLICES = 6
_MOST_TICKS = 10
_MOST_LOG_TICKS = 7


class Drawing(NamedTuple):
    figure: Figure
    name: str
    caption: str


def label(measure: str) -> str:
    column = COLUMNS[measure]
    return f"{column.label} ({column.unit})" if column.unit else column.label


def sweep_figures(runs: pd.DataFrame, measures: Sequence[str] = PANELS) -> Iterator[Drawing]:
    """For each link, a figure against each key that varies."""
    for link, of_link in runs[runs["included"]].groupby("link", sort=False):
        for x in _varying(of_link):
            other = "queue_kb" if x == "channels" else "channels"
            if of_link["code"].nunique() == 1:
                yield _sweep_drawing(of_link, measures, x, other, f"{link}", {})
                continue
            for value, part in _slices(of_link, x, other):
                yield _sweep_drawing(part, measures, x, "code", f"{link}", {other: value})


def difference_figures(differences: pd.DataFrame, runs: pd.DataFrame) -> Iterator[Drawing]:
    """Each code less the first, repeat by repeat."""
    for (link, queue_kb), of_queue in runs.groupby(["link", "queue_kb"], sort=False):
        baseline = of_queue["code"].iloc[0]
        chosen = differences[
            (differences["link"] == link)
            & (differences["queue_kb"] == queue_kb)
            & (differences["baseline_queue_kb"] == queue_kb)
            & (differences["baseline_code"] == baseline)
            & (differences["pairs"] > 1)
        ]
        if chosen.empty:
            continue
        where = f"{link}, {queue_kb:g} kB"
        figure = _difference_figure(chosen, code_markers(of_queue["code"]))
        figure.suptitle(f"{where}: each code less {baseline}")
        caption = (
            f"Each code less {baseline} on {where}, over repeats that faced the same demand "
            f"({_span(chosen['pairs'])} pairs a point). Bars are {CONFIDENCE:.0%} confidence "
            "intervals: where one crosses zero, the repeats cannot tell the two codes apart."
        )
        yield Drawing(figure, f"{link}-q{queue_kb:g}-differences", caption)


def _varying(runs: pd.DataFrame) -> list[str]:
    varying = [key for key in ("channels", "queue_kb") if runs[key].nunique() > 1]
    return varying or ["code"]


def _slices(runs: pd.DataFrame, x: str, other: str) -> list[tuple[Any, pd.DataFrame]]:
    slices = list(runs.groupby(other))
    slices = [(value, part) for value, part in slices if part[x].nunique() > 1] or slices
    spread = np.linspace(0, len(slices) - 1, min(len(slices), _MOST_SLICES)).round()
    return [slices[int(index)] for index in spread]


def say(key: str, value: Any) -> str:
    """A setting's value, with its unit."""
    return {"channels": "{:g} channels", "queue_kb": "{:g} kB"}.get(key, "{}").format(value)


def _span(counts: "pd.Series[Any]") -> str:
    return f"{counts.min()}" if counts.min() == counts.max() else f"{counts.min()}-{counts.max()}"


def _sweep_drawing(
    runs: pd.DataFrame, measures: Sequence[str], x: str, hue: str, link: str, fixed: dict[str, Any]
) -> Drawing:
    alike = [key for key in _AXIS if key not in (x, hue) and runs[key].nunique() == 1]
    where = ", ".join([link, *(say(key, runs[key].iloc[0]) for key in alike)])
    figure = measures_figure(runs, measures, x, hue)
    figure.suptitle(where)
    caption = (
        f"Each measure against {_AGAINST[x]} on {where}. It rests on {len(runs)} runs of "
        f"{runs['period_s'].median():.0f} s, {_span(runs.groupby(POINT).size())} a point. "
        "Points are means, and bars one standard deviation either side."
    )
    slice_name = "".join(f"-{key[0]}{value:g}" for key, value in fixed.items())
    return Drawing(figure, f"{link}{slice_name}-by-{x.removesuffix('_kb')}", caption)


def measures_figure(runs: pd.DataFrame, measures: Sequence[str], x: str, hue: str) -> Figure:
    """A panel for each measure that has values, and a line for each value of `hue`."""
    use_theme()
    shown = [measure for measure in measures if runs[measure].notna().any()] or [measures[0]]
    levels = list(dict.fromkeys(runs[hue])) if hue == "code" else sorted(set(runs[hue]))
    names = [say(hue, level) for level in levels]
    colours = (
        [code_colour(code) for code in names]
        if hue == "code"
        else sns.color_palette("viridis", len(levels))
    )
    lines = runs.assign(line=[say(hue, value) for value in runs[hue]])
    figure, panels = _panels(len(shown))
    for axes, measure in zip(panels, shown, strict=True):
        sns.lineplot(
            lines,
            x=x,
            y=measure,
            hue="line",
            hue_order=names,
            palette=list(colours),
            style="line",
            markers=code_markers(names),
            dashes=False,
            errorbar="sd",
            err_style="bars",
            err_kws={"capsize": 2, "elinewidth": 0.8},
            legend=axes is panels[0],
            ax=axes,
        )
        if COLUMNS[measure].unit == "Mb/s" and not measure.startswith("up_"):
            draw_capacity(axes, runs["capacity_mbps"].mean())
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
        axes.set_ylabel(label(measure))
        _set_x_axis(axes, x, runs[x])
    _share_legend(figure, panels[0])
    return figure


def _difference_figure(differences: pd.DataFrame, markers: dict[str, str]) -> Figure:
    use_theme()
    shown = [name for name in _COMPARED if (differences["measure"] == name).any()] or [_COMPARED[0]]
    figure, panels = _panels(len(shown))
    loads, codes = sorted(set(differences["channels"])), list(dict.fromkeys(differences["code"]))
    for axes, measure in zip(panels, shown, strict=True):
        for index, code in enumerate(codes):
            rows = differences[(differences["measure"] == measure) & (differences["code"] == code)]
            beside = 0.6 * ((index + 0.5) / len(codes) - 0.5)
            axes.errorbar(
                [loads.index(load) + beside for load in rows["channels"]],
                rows["difference"],
                rows["ci_high"] - rows["difference"],
                fmt=markers[code],
                markersize=4,
                capsize=2,
                color=code_colour(code),
                label=code,
            )
        axes.axhline(0, color=GREY, linewidth=1)
        step = -(-len(loads) // _MOST_TICKS)
        axes.set_xticks(range(0, len(loads), step), [f"{load}" for load in loads[::step]])
        axes.set(xlim=(-0.5, len(loads) - 0.5), xlabel=_AXIS["channels"])
        axes.set_ylabel(f"Change in {label(measure)[0].lower()}{label(measure)[1:]}")
    _share_legend(figure, panels[0])
    return figure


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    columns = min(count, 3)
    rows = -(-count // columns)
    figure = Figure(figsize=(max(3.3 * columns, 5), 2.6 * rows + 0.8))
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def _set_x_axis(axes: Axes, x: str, values: "pd.Series[Any]") -> None:
    axes.set_xlabel(_AXIS[x])
    if x == "code":
        axes.margins(x=0.2)
        axes.tick_params(axis="x", labelrotation=20)
        return
    ticks = sorted(set(values))
    least = min(tick for tick in ticks if tick > 0)
    if ticks[-1] >= 20 * least:
        axes.set_xscale("symlog", linthresh=least, linscale=0.3)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.autoscale(axis="x")
        # Ticks that would run into each other are left out.
        spaced = ticks[:1]
        for tick in ticks[1:]:
            if tick >= spaced[-1] * (ticks[-1] / least) ** (1 / _MOST_LOG_TICKS):
                spaced.append(tick)
        axes.set_xticks(spaced, [f"{tick:g}" for tick in spaced])


def _share_legend(figure: Figure, axes: Axes) -> None:
    handles, names = axes.get_legend_handles_labels()
    if (own := axes.get_legend()) is not None:
        own.remove()
    figure.legend(
        handles, names, loc="outside lower center", ncols=min(len(names), 5), frameon=False
    )
