"""The studies for which there are no published figures."""

from satbed.tools.reproduction.published.section import (
    Section,
)

FAST_LINKS = Section(
    "meo160 and meo320",
    ("fast-links",),
    "Strict links at their recommended queues and loads. No such sweep has been published.",
    baseline="uncoded",
)
DEMAND = Section(
    "Gateways, UDP and flow sizes",
    ("demand", "demand-hawaii", "demand-europe", "demand-udp", "demand-even-sizes"),
    "Questions that the 2017 report raises, and gives no figures for. Strict geo16 with 120 kB.",
)
CODER = Section(
    "The coder's options",
    ("coder-options",),
    "Those that the 2017 report built or proposed, with no figures. It found that coding all "
    "traffic did no better than plain TCP, and that its options brought modest gains. Strict geo16 "
    "with 120 kB. `small-plain` leaves small packets uncoded, `short-plain` the start of each "
    "flow, and `paced` spreads out the repairs. [Codes](codes.md) explains the other names.",
    baseline="uncoded",
)
NEW_CURES = Section(
    "Beyond the published studies",
    ("new-cures",),
    "A PEP with coding, PUM codes on live TCP, `auto`, BBR and CoDel. Strict geo16 with 120 kB. "
    "The sojourn is that of ping. Under `auto`, [large downloads wait far longer](codes.md#auto).",
    baseline="uncoded",
)
AUTO = Section(
    "A cure that needs no proxy",
    ("auto-steady", "auto-varying"),
    "This is our own work. The table gives each code's change from plain TCP under the same "
    "demand, with half of its 95% interval. A row with fewer pairs faced only a part of the other "
    "rows' demand. `fq-codel` is a queue discipline, `bbr` a congestion control at the servers, "
    "`uncoded, 1,320 kB` a plain queue as deep as that of `auto`, "
    "and `pep-coded` [a pair of proxies](proxies.md#the-coded-pep). Two calls run beside the load, "
    "and their score goes from 1 to 4.5. The worst size is the [class of "
    "download](measures.md#flows) whose median time rose most. The link `fading` is geo16 at half "
    "its rate for 20 s of each minute. Runs last 600 s on geo16, and 180 s on the other links. "
    "Our aim for [`auto`](codes.md#auto) on geo16 is 15% more "
    "goodput (at 100 channels, no less) and a transfer that is 50% faster. On the other links, "
    "neither may be lower. Everywhere, no size may be over 5% slower, and calls must be no worse. "
    "The last column judges the means. [A recording of "
    "Starlink](codes.md#on-a-recording-of-starlink), which we do not ship, has a table of its own.",
)
