"""The sections of the reproduction page, in their order."""

from satbed.tools.reproduction.published import earlier, report_2020, unpublished

SECTIONS = (
    report_2020.GEO_SWEEP,
    report_2020.GEO_SWEEP_1000,
    report_2020.MEO_SWEEP,
    report_2020.MERGING,
    report_2020.SINGLE_FLOW,
    earlier.LOAD,
    unpublished.FAST_LINKS,
    earlier.QUEUE_SWEEP,
    earlier.OTHER_LINKS,
    earlier.ORBIT,
    earlier.SHAPER_AND_STRICT,
    unpublished.DEMAND,
    report_2020.TITRATOR,
    unpublished.CODER,
    earlier.FIELD,
    unpublished.NEW_CURES,
    unpublished.AUTO,
)
