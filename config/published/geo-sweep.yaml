# 1,320 runs. geo-sweep-excerpt.yaml has six of its loads.
study: geo-sweep
description: The 2020 GEO sweep, on the strict link with a 120 kB queue.
protocol: {duration_s: 600}
grid:
  link: geo16
  queue_kb: 120
  channels:
    [0, 2, 5, 8, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 110, 120, 130, 140, 150, 200, 300, 500]
  code: [uncoded, coded-30-6, coded-60-6, titrated-30-6, titrated-60-6, pep]
  repeats: 10
