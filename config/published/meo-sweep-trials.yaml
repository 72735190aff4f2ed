study: meo-sweep-trials
extends: meo-sweep-excerpt.yaml
description: The published points of the 2020 MEO sweep, on a link that drops merged segments.
testbed: virtual
grid:
  - link: meo64
    queue_kb: 400
    channels: [0, 100, 500, 2000]
    code: [uncoded, titrated-60-6]
    vary: {link.drop_merged_us: [50]}
    repeats: 5
  - {link: meo64, queue_kb: 400, channels: 100, code: pep, repeats: 5, vary: {link.drop_merged_us: [50]}}
