# Seven sizes and four loads of queue-sweep.yaml, at full length. The two share their runs.
study: queue-sweep-excerpt
extends: queue-sweep.yaml
description: Seven queue sizes against four loads, on a 16 Mb/s geostationary shaper.
grid: {queue_kb: [30, 50, 100, 150, 200, 400, 800], channels: [20, 50, 100, 400]}
