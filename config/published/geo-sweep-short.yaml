# geo-sweep.yaml in minutes. It shows the shape of the results, not their values.
study: geo-sweep-short
description: The 2020 GEO sweep, on the strict link with a 120 kB queue.
protocol: {duration_s: 90}
keep_captures: none
grid:
  link: geo16
  queue_kb: 120
  channels: [0, 20, 50, 100, 200, 500]
  code: [uncoded, coded-30-6, coded-60-6, titrated-30-6, titrated-60-6, pep]
