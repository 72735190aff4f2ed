# Six loads of geo-sweep.yaml at full length, with half of its repeats. The two share their runs.
study: geo-sweep-excerpt
description: The 2020 GEO sweep at six loads, on the strict link with a 120 kB queue.
protocol: {duration_s: 600}
keep_captures: none
grid:
  link: geo16
  queue_kb: 120
  channels: [0, 20, 50, 100, 200, 500]
  code: [uncoded, coded-30-6, coded-60-6, titrated-30-6, titrated-60-6, pep]
  repeats: 5
