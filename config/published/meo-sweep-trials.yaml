study: meo-sweep-trials
extends: meo-sweep-excerpt.yaml
description: The published points of the 2020 MEO sweep, on a link that drops merged segments.
testbed: virtual
grid:
  channels: [0, 500, 2000]
  code: [uncoded, titrated-60-6]
  vary: {link.drop_merged_us: [50]}
