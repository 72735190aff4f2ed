# demand-europe.yaml in minutes. It shows the shape of the results, not their values.
study: demand-europe-short
description: A gateway in Europe.
protocol: {duration_s: 90}
keep_captures: none
demand: {terrestrial: europe}
grid:
  link: geo16
  queue_kb: 120
  channels: 50
