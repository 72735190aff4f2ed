# meo-sweep.yaml in minutes. It shows the shape of the results, not their values.
study: meo-sweep-short
description: The 2020 MEO sweep, on the strict link with queues of 400 and 1,000 kB.
protocol: {duration_s: 90}
keep_captures: none
grid:
  - link: meo64
    queue_kb: 400
    channels: [100, 500, 2000]
    code: [uncoded, titrated-60-6]
  - link: meo64
    queue_kb: 400
    channels: 100
    code: pep
  - link: meo64
    queue_kb: 1000
    channels: 100
    code: [uncoded, titrated-60-6]
