# The changes of queue-sweep-geo8-trials.yaml, made to orbit.yaml.
study: orbit-trials
extends: orbit.yaml
description: Possible causes of the differences between GEO and MEO in the 2017 report.
testbed: virtual
keep_captures: none
grid:
  - {link: geo32-shaper, queue_kb: 250, channels: 80, repeats: 5, vary: {protocol.transfer_delay_ms: [0]}}
  - {link: meo32-shaper, queue_kb: 200, channels: 80, repeats: 5, vary: {protocol.transfer_delay_ms: [0]}}
  - {link: geo32-shaper, queue_kb: 250, channels: 80, repeats: 5, vary: {demand.server_rate_mbps: [1]}}
  - {link: meo32-shaper, queue_kb: 200, channels: 80, repeats: 5, vary: {demand.server_rate_mbps: [1]}}
  - {link: geo32-shaper, queue_kb: 250, channels: 80, repeats: 5, vary: {link.shaper.burst_kb: [1000]}}
  - {link: meo32-shaper, queue_kb: 200, channels: 80, repeats: 5, vary: {link.shaper.burst_kb: [1000]}}
  - {link: geo32-shaper, queue_kb: 250, channels: 80, repeats: 5, vary: {protocol.pacing: [true]}}
  - {link: meo32-shaper, queue_kb: 200, channels: 80, repeats: 5, vary: {protocol.pacing: [true]}}
  - {link: geo32-shaper, queue_kb: 250, channels: 80, repeats: 5, vary: {protocol.tcp_buffer_kb: [4194]}}
  - {link: meo32-shaper, queue_kb: 200, channels: 80, repeats: 5, vary: {protocol.tcp_buffer_kb: [4194]}}
  - {link: geo32-shaper, queue_kb: 250, channels: 80, repeats: 5, vary: {protocol.rack: [false]}}
  - {link: meo32-shaper, queue_kb: 200, channels: 80, repeats: 5, vary: {protocol.rack: [false]}}
  - {link: geo32-shaper, queue_kb: 250, channels: 80, repeats: 5, vary: {protocol.tail_probes: [false]}}
  - {link: meo32-shaper, queue_kb: 200, channels: 80, repeats: 5, vary: {protocol.tail_probes: [false]}}
  - {link: geo32-shaper, queue_kb: 250, channels: 80, repeats: 5, vary: {protocol.hystart: [false]}}
  - {link: meo32-shaper, queue_kb: 200, channels: 80, repeats: 5, vary: {protocol.hystart: [false]}}
