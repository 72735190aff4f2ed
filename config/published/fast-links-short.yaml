# fast-links.yaml in minutes. It shows the shape of the results, not their values.
study: fast-links-short
description: meo160 and meo320 as strict links, at their recommended queues and loads.
protocol: {duration_s: 90}
keep_captures: none
grid:
  - link: meo160
    queue_kb: 1000
    channels: 180
    code: [uncoded, titrated-60-6]
  - link: meo320
    queue_kb: 2000
    channels: 300
    code: [uncoded, titrated-60-6]
