# The report ran fewer loads than at 120 kB, and does not list them. These are our choice.
study: geo-sweep-1000
description: The 2020 GEO sweep, on the strict link with a 1,000 kB queue.
protocol: {duration_s: 600}
grid:
  link: geo16
  queue_kb: 1000
  channels: [0, 10, 20, 50, 100, 150, 200, 300, 500]
  code: [uncoded, coded-30-6, coded-60-6, titrated-30-6, titrated-60-6, pep]
  repeats: 10
