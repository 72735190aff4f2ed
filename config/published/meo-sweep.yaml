# The report gives the range of loads, but not their list, nor the period. These are our choice.
study: meo-sweep
description: The 2020 MEO sweep, on the strict link with queues of 400 and 1,000 kB.
protocol: {duration_s: 600}
grid:
  link: meo64
  queue_kb: [400, 1000]
  channels: [0, 20, 50, 100, 200, 300, 400, 500, 600, 1000, 2000]
  code: [uncoded, coded-30-6, coded-60-6, titrated-30-6, titrated-60-6, pep]
  repeats: 10
