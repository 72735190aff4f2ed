"""The figures that U. Speidel and colleagues published, study by study."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from satbed.tools.reproduction.claims import (
    Band,
    Claim,
    Values,
    about,
    gain_pct,
    less,
    over,
    value_of,
)

SHAPER = "geo16-shaper"
TITRATED = "titrated-60-6"
LONE_MBPS = 0.112
goodput = partial(value_of, "goodput_mbps")
transfer = partial(value_of, "transfer_mbps")
used = partial(value_of, "utilisation_pct")


@dataclass(frozen=True)
class Section:
    title: str
    studies: tuple[str, ...]
    """The studies' names, without endings such as `-short`. The first names the figure."""
    setting: str
    claims: tuple[Claim, ...] = ()
    baseline: str | None = None
    """The code with which the others are compared in pairs."""
    refers_to: tuple[str, ...] = ()
    """Studies of other sections, whose runs the claims may use too."""


def _lone(code: str, mbps: float) -> Claim:
    values = transfer(link=SHAPER, queue_kb=120, code=code)
    return Claim(f"`{code}`, Mb/s", f"{mbps:g}", about(mbps), values)


def _against_uncoded(
    compare: Callable[[Values, Values], Values],
    measure: Callable[..., Values],
    code: str,
    **keys: object,
) -> Values:
    return compare(measure(code=code, **keys), measure(code="uncoded", **keys))


def _download(size_mb: float, channels: int, seconds: float, **keys: object) -> Claim:
    """States a published download time as a rate, which an unfinished download has too."""
    mbps = 8 * size_mb / seconds
    return Claim(
        f"{size_mb:g} MB at {channels} channels, Mb/s",
        f"{seconds:g} s",
        Band(mbps, mbps),
        value_of("transfer_sender_mbps", channels=channels, **keys),
    )


def _single_runs(*claims: Claim) -> tuple[Claim, ...]:
    return tuple(replace(claim, is_one_run=True) for claim in claims)


SINGLE_FLOW = Section(
    "One flow",
    ("single-flow",),
    "The 2020 report. One transfer alone on geo16 as a shaper, 80 ms from its server.",
    (
        _lone("uncoded", 8.7),
        _lone("coded-60-6", 12),
        _lone(TITRATED, 12.8),
        Claim(
            "Titrated at 500 kB less uncoded at 2,000 kB, Mb/s",
            "about 0.8",
            about(0.8, 0.3),
            less(transfer(queue_kb=500), transfer(queue_kb=2000)),
        ),
    ),
)
LOAD = Section(
    "Load and regimes",
    ("load",),
    "The article, whose figures are of single runs. A 40 MB download on geo16 as a shaper, with a "
    "100 kB queue, a gateway in Hawaii and no ramp. As in the article, downloads are timed at the "
    "sender, and a flow is open only once it is connected.",
    _single_runs(
        _download(40, 10, 41),
        replace(_download(40, 20, 8 * 40 / 2.6), published="over 120 s, at 2.6 Mb/s"),
        _download(40, 50, 186),
        replace(_download(40, 100, 400), published="over 400 s", band=Band(high=0.8)),
        Claim(
            "Flows open at 20 channels",
            "17 to 18",
            Band(17, 18),
            value_of("flows_connected", channels=20),
        ),
        Claim(
            "Flows in 600 s at 20 channels",
            "14,000",
            about(14_000),
            lambda runs: (
                600 * over(value_of("flows", channels=20), value_of("period_s", channels=20))(runs)
            ),
            "At two round trips each, 20 channels cannot make over 12,000 connections. They let "
            "one connection stand for several flows of one packet",
        ),
        Claim(
            "Throughput at 100 channels, Mb/s",
            "just under 14",
            Band(13.5, 14),
            value_of("throughput_mbps", channels=100),
        ),
        Claim(
            "Longest ping in the first 120 s at 100 channels, ms",
            "just below 610",
            Band(605, 610),
            value_of("rtt_max_early_ms", channels=100),
        ),
    ),
)
MERGING = Section(
    "A fault that would explain their baseline",
    ("merging",),
    "Their gains from coding are measured against a plain download that reached 0.112 Mb/s alone "
    "on the strict link. That is six packets a round trip, against a queue of 80. It was no better "
    "with a larger queue, and UDP was spared, in both their tunnel and their link test. One fault "
    "would do all that. A network card's receive offload merges a flow's back-to-back TCP segments "
    "into one large frame, which an emulator in user space cannot send on. [`drop_merged_us`]"
    "(links.md#a-faulty-emulator) models this. **It is a hypothesis: we cannot see their machine, "
    "and no source says whether offload was on there.** We chose the model's one value from the "
    "lone flow alone. No value gives 0.112 Mb/s, but all from 25 µs up cripple the flow alike, and "
    "we took 50 µs from within that range. The model's treatment of the PSH flag was chosen on the "
    "lone flow too. The figures of tunnels and proxies with that setting are predictions. Those "
    "of plain TCP under load are not blind, since we had seen them in an earlier, rougher model.",
)
GEO_SWEEP = Section(
    "The GEO sweep at 120 kB",
    ("geo-sweep",),
    "The 2020 report. Strict geo16, with a long transfer for half of the period. The published PEP "
    "is PEPsal, and ours is our own splitter.",
    (
        Claim(
            "Lone uncoded transfer, Mb/s",
            "0.112",
            about(LONE_MBPS),
            transfer(channels=0, code="uncoded"),
        ),
        Claim(
            "Lone transfer, titrated over uncoded",
            "about 100",
            Band(30, 300),
            _against_uncoded(over, transfer, TITRATED, channels=0),
        ),
        Claim(
            "Goodput at 50 channels, gain by `coded-60-6`, %",
            "much better",
            Band(low=10),
            _against_uncoded(gain_pct, goodput, "coded-60-6", channels=50),
        ),
        Claim(
            "Goodput at 200 channels, `coded-60-6` less `coded-30-6`, Mb/s",
            "higher",
            Band(low=0.1),
            less(*(goodput(channels=200, code=f"coded-{n}-6") for n in (60, 30))),
        ),
        Claim(
            "The same when titrated, Mb/s",
            "no difference",
            about(0, 0.3),
            less(*(goodput(channels=200, code=f"titrated-{n}-6") for n in (60, 30))),
        ),
        Claim(
            "Goodput at 200 channels, titrated less coded, Mb/s",
            "about 1",
            about(1, 0.5),
            less(*(goodput(channels=200, code=code) for code in (TITRATED, "coded-60-6"))),
        ),
        Claim(
            "Transfer at 200 channels, titrated over uncoded",
            "4 or more",
            Band(low=4),
            _against_uncoded(over, transfer, TITRATED, channels=200),
        ),
        Claim(
            "Goodput at 100 channels, PEP less uncoded, Mb/s",
            "no gain",
            Band(high=0.3),
            _against_uncoded(less, goodput, "pep", channels=100),
        ),
        Claim(
            "Transfer at 20 channels, PEP over uncoded",
            "a significant gain",
            Band(low=1.1),
            _against_uncoded(over, transfer, "pep", channels=20),
        ),
        Claim(
            "Goodput at 500 channels, titrated less uncoded, Mb/s",
            "lower",
            Band(high=-0.1),
            _against_uncoded(less, goodput, TITRATED, channels=500),
        ),
        Claim(
            "Flows open at 500 channels",
            "about 430",
            about(430),
            value_of("flows_connected", channels=500, code="uncoded"),
        ),
    ),
    baseline="uncoded",
)
GEO_SWEEP_1000 = Section(
    "The GEO sweep at 1,000 kB",
    ("geo-sweep-1000",),
    "The same, with a queue of one bandwidth-delay product.",
    (
        Claim(
            "Lone uncoded transfer, Mb/s",
            "no better than with 120 kB",
            Band(high=about(LONE_MBPS).high),
            transfer(queue_kb=1000, channels=0, code="uncoded"),
        ),
        Claim(
            "Titrated goodput at 20 channels, 1,000 kB less 120 kB, Mb/s",
            "1.5 to 2",
            Band(1.5, 2),
            less(*(goodput(queue_kb=kb, channels=20, code=TITRATED) for kb in (1000, 120))),
        ),
        Claim(
            "Link used at 100 channels, titrated, %",
            "saturated",
            Band(low=90),
            used(queue_kb=1000, channels=100, code=TITRATED),
        ),
        Claim(
            "Transfer at 20 channels, titrated over uncoded",
            "100 or more",
            Band(low=100),
            _against_uncoded(over, transfer, TITRATED, queue_kb=1000, channels=20),
        ),
        Claim(
            "Transfer at 200 channels, titrated over uncoded",
            "about 10",
            about(10, 3),
            _against_uncoded(over, transfer, TITRATED, queue_kb=1000, channels=200),
        ),
        Claim(
            "Goodput at 200 channels, PEP less uncoded, Mb/s",
            "lower",
            Band(high=-0.3),
            _against_uncoded(less, goodput, "pep", queue_kb=1000, channels=200),
        ),
        Claim(
            "Transfer at 100 channels, PEP over uncoded",
            "a clear advantage",
            Band(low=1.1),
            _against_uncoded(over, transfer, "pep", queue_kb=1000, channels=100),
        ),
    ),
    baseline="uncoded",
    refers_to=GEO_SWEEP.studies,
)
MEO_SWEEP = Section(
    "The MEO sweep",
    ("meo-sweep",),
    "The 2020 report, which gives no period for it. Strict meo64; the published figures are of the "
    "400 kB queue.",
    (
        Claim(
            "Lone transfer, titrated over uncoded",
            "about 1,000",
            Band(300, 3000),
            _against_uncoded(over, transfer, TITRATED, queue_kb=400, channels=0),
        ),
        *(
            Claim(
                f"Goodput at 100 channels, gain by `{code}`, %",
                "significant",
                Band(low=10),
                _against_uncoded(gain_pct, goodput, code, queue_kb=400, channels=100),
            )
            for code in (TITRATED, "pep")
        ),
        Claim(
            "Link used at 500 channels, uncoded, %",
            "83",
            about(83),
            used(queue_kb=400, channels=500, code="uncoded"),
        ),
        *(
            Claim(
                f"Transfer at {channels:,} channels, gain by titrating, %",
                f"{gain}",
                about(gain),
                _against_uncoded(gain_pct, transfer, TITRATED, queue_kb=400, channels=channels),
            )
            for channels, gain in ((500, 164), (2000, 32))
        ),
    ),
    baseline="uncoded",
)
QUEUE_SWEEP = Section(
    "Queue sizes",
    ("queue-sweep",),
    "The article, on geo16 as a shaper. It found 100 to 150 kB best, with standing queues of about "
    "20 ms at 100 kB and 80 ms at 200 kB. Those were read from single plots, and are not means.",
)
OTHER_LINKS = Section(
    "Other links",
    ("queue-sweep-geo8", "queue-sweep-meo32", "queue-sweep-wide"),
    "The 2017 report, whose figures are mostly of single runs. Shapers, about their recommended "
    "queues and loads. Downloads are timed at the sender.",
    _single_runs(
        *(
            Claim(
                f"geo8 used at {channels} channels, %",
                f"just over {share}",
                Band(share, share + 5),
                used(link="geo8-shaper", queue_kb=100, channels=channels),
            )
            for channels, share in ((20, 50), (30, 70))
        ),
        _download(20, 20, 40, link="geo8-shaper", queue_kb=100),
        _download(20, 30, 100, link="geo8-shaper", queue_kb=100),
        _download(80, 50, 90, link="meo32-shaper", queue_kb=200),
    ),
)
FAST_LINKS = Section(
    "meo160 and meo320",
    ("fast-links",),
    "Strict links at their recommended queues and loads. No such sweep has been published.",
    baseline="uncoded",
)
_ORBITS = "meo32-shaper", "geo32-shaper"
ORBIT = Section(
    "GEO against MEO",
    ("orbit",),
    "The 2017 report, whose figures are mostly of single runs. 32 Mb/s shapers under 80 channels.",
    _single_runs(
        Claim(
            "Goodput, MEO's gain, %",
            "about 10",
            about(10, 5),
            gain_pct(*(goodput(link=link) for link in _ORBITS)),
        ),
        Claim(
            "Flows, MEO over GEO",
            "almost 2",
            about(2),
            over(*(value_of("flows", link=link) for link in _ORBITS)),
        ),
        Claim("Transfer on MEO, Mb/s", "5", about(5, 0), transfer(link=_ORBITS[0])),
        Claim("Transfer on GEO, Mb/s", "6.3", about(6.3, 0), transfer(link=_ORBITS[1])),
    ),
)
SHAPER_AND_STRICT = Section(
    "The shaper against the strict link",
    ("shaper",),
    "The 2020 report's baselines, and the 2017 report's PEP, on geo16 with 120 kB. They give no "
    "load for these figures. We take the 50 channels for which they recommend this queue, and the "
    "figure below shows how much that choice matters.",
    (
        Claim(
            "Goodput at 50 channels, strict against shaper, %",
            "much lower",
            Band(high=-10),
            gain_pct(*(goodput(link=on, channels=50, code="uncoded") for on in ("geo16", SHAPER))),
            compares_links=True,
        ),
        Claim(
            "Goodput at 50 channels, the PEP's gain, %",
            "about -2",
            about(-2, 2),
            _against_uncoded(gain_pct, goodput, "pep", link=SHAPER, channels=50),
        ),
        Claim(
            "Transfer at 50 channels, PEP over uncoded",
            "faster",
            Band(low=1.1),
            _against_uncoded(over, transfer, "pep", link=SHAPER, channels=50),
        ),
    ),
)
DEMAND = Section(
    "Gateways, UDP and flow sizes",
    ("demand", "demand-hawaii", "demand-europe", "demand-udp", "demand-even-sizes"),
    "Questions that the 2017 report raises, and gives no figures for. Strict geo16 with 120 kB.",
)
TITRATOR = Section(
    "The titrator's settings",
    ("titrator",),
    "The 2020 report found that they made little difference. Strict geo16 with 120 kB.",
    baseline=TITRATED,
)
CODER = Section(
    "The coder's options",
    ("coder-options",),
    "Those that the 2017 report built or proposed, with no figures. Strict geo16 with 120 kB.",
    baseline="uncoded",
)
FIELD = Section(
    "The field trials",
    ("field", "field-niue"),
    "Only the long transfer is coded. In Rarotonga (here meo32) and Funafuti (geo16) it gained "
    "from idle capacity, and in Niue (geo8) at the others' expense. The loads are our guesses. "
    "For Niue we take 50 channels, at which plain TCP uses as much of the link as it did there.",
    (
        *(
            Claim(
                f"Transfer in {island}, coded over uncoded",
                "typically 2 or more",
                Band(low=2),
                _against_uncoded(over, transfer, "adaptive-transfer", link=link),
            )
            for island, link in (("Rarotonga", "meo32"), ("Funafuti", "geo16"))
        ),
        Claim(
            "Coded transfer in Niue, Mb/s",
            "over 2",
            Band(low=2),
            transfer(link="geo8", channels=50, code="fixed-transfer"),
        ),
    ),
    baseline="uncoded",
)
NEW_CURES = Section(
    "Beyond the published studies",
    ("new-cures",),
    "A PEP with coding, PUM codes on live TCP, `auto`, BBR and CoDel. Strict geo16 with 120 kB.",
    baseline="uncoded",
)
AUTO = Section(
    "A cure that needs no proxy",
    ("auto-steady", "auto-varying"),
    "This is our own work. The table gives each code's change from plain TCP under the same "
    "demand, with half of its 95% interval. A row with fewer pairs faced only a part of the other "
    "rows' demand. `fq-codel` is a queue discipline, `bbr` a congestion control at the servers, "
    "and `pep-coded` [a pair of proxies](proxies.md#the-coded-pep). Two calls run beside the load, "
    "and their score goes from 1 to 4.5. The worst size is the [class of "
    "download](measures.md#flows) whose median time rose most. The link `fading` is geo16 at half "
    "its rate for 20 s of each minute. Our aim for [`auto`](codes.md#auto) on geo16 is 15% more "
    "goodput (at 100 channels, no less) and a transfer that is 50% faster. On the other links, "
    "neither may be lower. Everywhere, no size may be over 5% slower, and calls must be no worse. "
    "The last column judges the means. [A recording of "
    "Starlink](codes.md#on-a-recording-of-starlink), which we do not ship, has a table of its own.",
)

SECTIONS = (
    *(GEO_SWEEP, MERGING, GEO_SWEEP_1000, MEO_SWEEP, SINGLE_FLOW, LOAD, FAST_LINKS, QUEUE_SWEEP),
    *(OTHER_LINKS, ORBIT, SHAPER_AND_STRICT, DEMAND, TITRATOR, CODER, FIELD, NEW_CURES, AUTO),
)
