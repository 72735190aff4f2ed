# geo-sweep-1000.yaml in minutes. It shows the shape of the results, not their values.
study: geo-sweep-1000-short
description: The 2020 GEO sweep, on the strict link with a 1,000 kB queue.
protocol: {duration_s: 90}
keep_captures: none
grid:
  link: geo16
  queue_kb: 1000
  channels: [20, 200]
  code: [uncoded, coded-60-6, titrated-60-6, pep]
