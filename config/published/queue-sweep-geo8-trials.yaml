# Each grid changes one setting of queue-sweep-geo8.yaml. The report gives neither the delay of the long
# transfer's server, nor the servers' rate, nor the bucket. 4,194 kB is a stock kernel's limit on a send buffer.
# The figure may predate their measured terrestrial delays, and the earlier ones were shorter.
study: queue-sweep-geo8-trials
extends: queue-sweep-geo8.yaml
description: Possible causes of the difference in the 2017 download on geo8.
testbed: virtual
keep_captures: none
grid:
  - {link: geo8-shaper, queue_kb: 100, channels: 20, repeats: 5, vary: {protocol.transfer_delay_ms: [0]}}
  - {link: geo8-shaper, queue_kb: 100, channels: 20, repeats: 5, vary: {demand.server_rate_mbps: [1]}}
  - {link: geo8-shaper, queue_kb: 100, channels: 20, repeats: 5, vary: {link.shaper.burst_kb: [1000]}}
  - {link: geo8-shaper, queue_kb: 100, channels: 20, repeats: 5, vary: {protocol.pacing: [true]}}
  - {link: geo8-shaper, queue_kb: 100, channels: 20, repeats: 5, vary: {protocol.tcp_buffer_kb: [4194]}}
  - {link: geo8-shaper, queue_kb: 100, channels: 20, repeats: 5, vary: {protocol.rack: [false]}}
  - {link: geo8-shaper, queue_kb: 100, channels: 20, repeats: 5, vary: {protocol.tail_probes: [false]}}
  - {link: geo8-shaper, queue_kb: 100, channels: 20, repeats: 5, vary: {protocol.hystart: [false]}}
  - {link: geo8-shaper, queue_kb: 100, channels: 20, repeats: 5, vary: {demand.terrestrial: [hawaii]}}
