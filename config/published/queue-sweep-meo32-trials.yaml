# The changes of queue-sweep-geo8-trials.yaml, made to queue-sweep-meo32.yaml.
study: queue-sweep-meo32-trials
extends: queue-sweep-meo32.yaml
description: Possible causes of the difference in the 2017 download on meo32.
testbed: virtual
keep_captures: none
grid:
  - {link: meo32-shaper, queue_kb: 200, channels: 50, repeats: 5, vary: {protocol.transfer_delay_ms: [0]}}
  - {link: meo32-shaper, queue_kb: 200, channels: 50, repeats: 5, vary: {demand.server_rate_mbps: [1]}}
  - {link: meo32-shaper, queue_kb: 200, channels: 50, repeats: 5, vary: {link.shaper.burst_kb: [1000]}}
  - {link: meo32-shaper, queue_kb: 200, channels: 50, repeats: 5, vary: {protocol.pacing: [true]}}
  - {link: meo32-shaper, queue_kb: 200, channels: 50, repeats: 5, vary: {protocol.tcp_buffer_kb: [4194]}}
  - {link: meo32-shaper, queue_kb: 200, channels: 50, repeats: 5, vary: {protocol.rack: [false]}}
  - {link: meo32-shaper, queue_kb: 200, channels: 50, repeats: 5, vary: {protocol.tail_probes: [false]}}
  - {link: meo32-shaper, queue_kb: 200, channels: 50, repeats: 5, vary: {protocol.hystart: [false]}}
  - {link: meo32-shaper, queue_kb: 200, channels: 50, repeats: 5, vary: {demand.terrestrial: [hawaii]}}
