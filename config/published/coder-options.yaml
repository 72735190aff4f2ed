# The variants that the 2017 report built or proposed.
study: coder-options
description: The coder's options, one at a time.
protocol: {duration_s: 600}
codes:
  small-plain: {tunnel: {min_packet_bytes: 256}}
  short-plain: {tunnel: {min_flow_kb: 30}}
  paced: {tunnel: {pace_mbps: 2}}
grid:
  link: geo16
  queue_kb: 120
  channels: [20, 50, 100, 200]
  code:
    [uncoded, coded-60-6, coded-240-24, interleaved-60-6-4, deferred-60-6, adaptive-30-15,
     small-plain, short-plain, paced]
  repeats: 10
