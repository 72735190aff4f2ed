# The recommended load, and those for which the report gives figures. It gives no period, and this one is our choice.
study: meo-sweep-excerpt
extends: meo-sweep.yaml
description: The 2020 MEO sweep at four loads, on the strict link with a 400 kB queue.
shorten: {duration_s: 120, repeats: 10}
grid:
  - link: meo64
    queue_kb: 400
    channels: [0, 100, 500, 2000]
    code: [uncoded, coded-60-6, titrated-60-6, pep]
    repeats: 5
  # Five pairs cannot tell the published gain at this load from none.
  - {link: meo64, queue_kb: 400, channels: 2000, code: [uncoded, titrated-60-6], repeats: 10}
