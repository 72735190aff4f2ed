"""The figures of the 2020 report, on coding and the titrator."""

from satbed.tools.reproduction.claims import (
    Band,
    Claim,
    about,
    gain_pct,
    less,
    over,
    value_of,
)
from satbed.tools.reproduction.published.section import (
    SHAPER,
    TITRATED,
    Section,
    against_uncoded,
    goodput,
    transfer,
    used,
)

LONE_MBPS = 0.112
FAULT_KEY = "link.drop_merged_us"
FAULT = f"{FAULT_KEY}: 50"
"""The trial that models the suspected fault."""


def _lone(code: str, mbps: float) -> Claim:
    values = transfer(link=SHAPER, queue_kb=120, code=code)
    return Claim(f"`{code}`, Mb/s", f"{mbps:g}", about(mbps), values)


SINGLE_FLOW = Section(
    "One flow",
    ("single-flow",),
    "The 2020 report. One transfer alone on geo16 as a shaper, 80 ms from its server.",
    (
        _lone("uncoded", 8.7),
        _lone("coded-60-6", 12),
        _lone(TITRATED, 12.8),
        *(
            Claim(
                f"Gain by `{code}`, %",
                f"{gain}",
                about(gain, 10),
                against_uncoded(gain_pct, transfer, code, link=SHAPER, queue_kb=120),
            )
            for code, gain in (("coded-60-6", 38), (TITRATED, 47))
        ),
        Claim(
            "Titrated at 500 kB less uncoded at 2,000 kB, Mb/s",
            "about 0.8",
            about(0.8, 0.3),
            less(transfer(queue_kb=500), transfer(queue_kb=2000)),
        ),
    ),
)
MERGING = Section(
    "A fault that would explain their baseline",
    ("merging",),
    "The gains in their 2020 sweeps are measured against plain TCP on the strict link, where one "
    "download alone reached 0.112 Mb/s. They put that down to the link's refusal of bursts, and "
    "say that their emulator had no bug. Our strict link refuses bursts too, and [that costs far "
    "less](#the-shaper-against-the-strict-link). Their rate is six packets a round trip, against a "
    "queue of 80. It was no better with a larger queue, and UDP was spared, in both their tunnel "
    "and their link test. One fault would do all that. A network card's receive offload merges a "
    "flow's back-to-back TCP segments into one large frame, which an emulator in user space cannot "
    "send on. [`drop_merged_us`](links.md#a-faulty-emulator) models this. **It is a hypothesis: we "
    "cannot see their machine, and no source says whether offload was on there.** We chose the "
    "model's one value from the lone flow alone. No value that we tried gives 0.112 Mb/s, but all "
    "from 25 µs up cripple the flow alike, and we took 50 µs from within that range. The model "
    "also assumes that their senders seldom set TCP's PSH flag, at which a card stops merging. "
    "Ours set it often, and if the model heeded it, the lone flow would keep about 3 Mb/s. The "
    "figures of tunnels and proxies with that setting are predictions. Those of plain TCP under "
    "load are not blind, since we had seen them in an earlier, rougher model.",
)
GEO_SWEEP = Section(
    "The GEO sweep at 120 kB",
    ("geo-sweep",),
    "The 2020 report. Strict geo16, with a long transfer for half of the period. The published PEP "
    "is PEPsal, and ours is our own splitter. They saw outliers among their plain TCP runs at 80 "
    "to 150 channels, and none among the coded ones. At those loads our plain TCP varies between "
    "repeats about as much as the titrated codes do.",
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
            against_uncoded(over, transfer, TITRATED, channels=0),
        ),
        Claim(
            "Goodput at 50 channels, gain by `coded-60-6`, %",
            "much better",
            Band(low=10),
            against_uncoded(gain_pct, goodput, "coded-60-6", channels=50),
        ),
        Claim(
            "Link used at 100 channels, titrated, %",
            "saturated only near 200",
            Band(high=90),
            used(channels=100, code=TITRATED),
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
            against_uncoded(over, transfer, TITRATED, channels=200),
        ),
        Claim(
            "Goodput at 100 channels, PEP less uncoded, Mb/s",
            "no gain",
            Band(high=0.3),
            against_uncoded(less, goodput, "pep", channels=100),
        ),
        Claim(
            "Transfer at 20 channels, PEP over uncoded",
            "a significant gain",
            Band(low=1.1),
            against_uncoded(over, transfer, "pep", channels=20),
        ),
        Claim(
            "Transfer at 200 channels, PEP over uncoded",
            "a modest gain",
            Band(1, 2),
            against_uncoded(over, transfer, "pep", channels=200),
        ),
        Claim(
            "Goodput at 500 channels, titrated less uncoded, Mb/s",
            "lower",
            Band(high=-0.1),
            against_uncoded(less, goodput, TITRATED, channels=500),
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
            "Uncoded goodput at 20 channels, 1,000 kB less 120 kB, Mb/s",
            "no benefit",
            Band(high=0.3),
            less(*(goodput(queue_kb=kb, channels=20, code="uncoded") for kb in (1000, 120))),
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
            against_uncoded(over, transfer, TITRATED, queue_kb=1000, channels=20),
        ),
        Claim(
            "Transfer at 200 channels, titrated over uncoded",
            "about 10",
            about(10, 3),
            against_uncoded(over, transfer, TITRATED, queue_kb=1000, channels=200),
        ),
        Claim(
            "Goodput at 200 channels, PEP less uncoded, Mb/s",
            "lower",
            Band(high=-0.3),
            against_uncoded(less, goodput, "pep", queue_kb=1000, channels=200),
        ),
        Claim(
            "Transfer at 100 channels, PEP over uncoded",
            "a clear advantage",
            Band(low=1.1),
            against_uncoded(over, transfer, "pep", queue_kb=1000, channels=100),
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
            against_uncoded(over, transfer, TITRATED, queue_kb=400, channels=0),
        ),
        *(
            Claim(
                f"Goodput at 100 channels, gain by `{code}`, %",
                "significant",
                Band(low=10),
                against_uncoded(gain_pct, goodput, code, queue_kb=400, channels=100),
            )
            for code in (TITRATED, "pep")
        ),
        Claim(
            "Goodput at 100 channels, titrated less coded, Mb/s",
            "a bit more",
            Band(low=0.1),
            less(*(goodput(queue_kb=400, channels=100, code=c) for c in (TITRATED, "coded-60-6"))),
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
                against_uncoded(gain_pct, transfer, TITRATED, queue_kb=400, channels=channels),
            )
            for channels, gain in ((500, 164), (2000, 32))
        ),
    ),
    baseline="uncoded",
)
TITRATOR = Section(
    "The titrator's settings",
    ("titrator",),
    "The 2020 report found that they made little difference, and does not list the values that it "
    "tried. It still had a shaper then, and ours is strict geo16 with 120 kB. A titrator sends no "
    "bursts, so the kind of link should matter little. Each gain is over `titrated-60-6`. We take "
    "a little difference to be less than what titrating gains over the fixed code at this load.",
    tuple(
        Claim(
            f"Goodput at 50 channels, gain by `{code}`, %",
            "little difference",
            about(0, 3),
            gain_pct(*(goodput(channels=50, code=each) for each in (code, TITRATED))),
        )
        for code in ("residual-3", "residual-40", "redundancy-50", "expiry-100", "margin-2")
    ),
    baseline=TITRATED,
)
