# demand.yaml in minutes. It shows the shape of the results, not their values.
study: demand-short
description: The default demand, as the baseline of the other demand studies.
protocol: {duration_s: 90}
keep_captures: none
grid:
  link: geo16
  queue_kb: 120
  channels: 50
