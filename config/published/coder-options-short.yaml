# coder-options.yaml in minutes. It shows the shape of the results, not their values.
study: coder-options-short
description: The coder's options, one at a time.
protocol: {duration_s: 90}
keep_captures: none
codes:
  small-plain: {tunnel: {min_packet_bytes: 256}}
  short-plain: {tunnel: {min_flow_kb: 30}}
  paced: {tunnel: {pace_mbps: 2}}
grid:
  link: geo16
  queue_kb: 120
  channels: 50
  code:
    [uncoded, coded-60-6, coded-240-24, interleaved-60-6-4, deferred-60-6, adaptive-30-15,
     small-plain, short-plain, paced]
