"""The figures of the article, the 2017 report and the field trials."""

from dataclasses import replace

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
    Section,
    against_uncoded,
    goodput,
    sent,
    transfer,
    used,
)


def _download(size_mb: float, channels: int, seconds: float, **keys: object) -> Claim:
    """States a published download time as a rate, which an unfinished download has too."""
    mbps = 8 * size_mb / seconds
    return Claim(
        f"{size_mb:g} MB at {channels} channels, Mb/s",
        f"{seconds:g} s",
        Band(mbps, mbps),
        sent(channels=channels, **keys),
    )


def _single_runs(*claims: Claim) -> tuple[Claim, ...]:
    return tuple(replace(claim, is_one_run=True) for claim in claims)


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
            "A handshake takes 0.5 s, so with 17 of 20 channels connected they can have made only "
            "3,600 connections. Either they made that few, or their count includes handshakes",
        ),
        Claim(
            "Flows in 600 s at 20 channels",
            "14,000",
            about(14_000),
            lambda runs: (
                600 * over(value_of("flows", channels=20), value_of("period_s", channels=20))(runs)
            ),
            "At two round trips each, 20 channels cannot make over 12,000 connections. They may "
            "have counted flows of one packet, several of which one connection stands for",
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
QUEUE_SWEEP = Section(
    "Queue sizes",
    ("queue-sweep",),
    "The article, on geo16 as a shaper. It chose 100 to 200 kB, as a compromise between the rate "
    "of a download and the delay of calls. It saw standing queues of about 20 ms at 100 kB and "
    "80 ms at 200 kB, but those were read from single plots, and are not means.",
    tuple(
        Claim(
            f"40 MB at 20 channels, rate with {larger} kB over that with {smaller} kB",
            "faster",
            Band(low=1),
            over(*(sent(channels=20, queue_kb=kb) for kb in (larger, smaller))),
        )
        for smaller, larger in ((100, 200), (200, 800))
    ),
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
_ORBITS = "meo32-shaper", "geo32-shaper"
ORBIT = Section(
    "GEO against MEO",
    ("orbit",),
    "The 2017 report, which gives these as typical values. 32 Mb/s shapers under 80 channels.",
    (
        Claim(
            "Goodput, MEO's gain, %",
            "about 10",
            about(10, 5),
            gain_pct(*(goodput(link=link) for link in _ORBITS)),
        ),
        Claim(
            "Bytes lost, MEO less GEO, % of those sent",
            "lower",
            Band(high=0),
            less(*(value_of("byte_loss_pct", link=link) for link in _ORBITS)),
        ),
        Claim(
            "Flows, MEO over GEO",
            "almost 2",
            about(2),
            over(*(value_of("flows", link=link) for link in _ORBITS)),
        ),
        Claim("Transfer on MEO, Mb/s", "5", about(5), transfer(link=_ORBITS[0])),
        Claim("Transfer on GEO, Mb/s", "6.3", about(6.3), transfer(link=_ORBITS[1])),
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
            against_uncoded(gain_pct, goodput, "pep", link=SHAPER, channels=50),
        ),
        Claim(
            "Transfer at 50 channels, PEP over uncoded",
            "faster",
            Band(low=1.1),
            against_uncoded(over, transfer, "pep", link=SHAPER, channels=50),
        ),
    ),
)
FIELD = Section(
    "The field trials",
    ("field", "field-niue"),
    "Only the long transfer is coded. In Rarotonga (here meo32) and Funafuti (geo16) it gained "
    "from idle capacity, and in Niue (geo8) at the others' expense. The loads are our guesses. "
    "For Niue we take 50 channels, at which plain TCP uses as much of the link as it did there. "
    "On the other two links our plain transfer is not starved, as theirs was, so there is little "
    "to gain. Random loss starves it, and coding then gains far more than they report. That does "
    "not explain their result: they traced their losses to the queue, and ruled out noise.",
    (
        *(
            Claim(
                f"Transfer in {island}, coded over uncoded",
                "typically 2 or more",
                Band(low=2),
                against_uncoded(over, transfer, "adaptive-transfer", link=link),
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
