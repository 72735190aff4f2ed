# The published strict link could not carry meo320. The period is the published one for that link.
study: fast-links
description: meo160 and meo320 as strict links, at their recommended queues and loads.
protocol: {duration_s: 90}
grid:
  - link: meo160
    queue_kb: [500, 1000, 1500]
    channels: 180
    code: [uncoded, titrated-60-6]
    repeats: 10
  - link: meo320
    queue_kb: [1000, 2000, 3000]
    channels: 300
    code: [uncoded, titrated-60-6]
    repeats: 10
