# Each grid changes one setting of field.yaml or field-niue.yaml. The talks report losses of 1 to 10% in
# Funafuti, and do not give Niue's repairs. 4,194 kB is a stock kernel's limit on a send buffer.
study: field-trials
extends: field.yaml
description: Possible causes of the differences from the field trials.
testbed: virtual
keep_captures: none
grid:
  - {link: meo32, queue_kb: 200, channels: 15, code: [uncoded, adaptive-transfer], repeats: 5, vary: {link.loss_pct: [1]}}
  - {link: geo16, queue_kb: 120, channels: 10, code: [uncoded, adaptive-transfer], repeats: 5, vary: {link.loss_pct: [1]}}
  - {link: geo8, queue_kb: 100, channels: 50, code: fixed-transfer, repeats: 5, vary: {code.tunnel.repairs: [30]}}
  - {link: geo8, queue_kb: 100, channels: 50, code: fixed-transfer, repeats: 5, vary: {protocol.transfer_delay_ms: [0]}}
  - {link: geo8, queue_kb: 100, channels: 50, code: fixed-transfer, repeats: 5, vary: {demand.server_rate_mbps: [1]}}
  - {link: geo8, queue_kb: 100, channels: 50, code: fixed-transfer, repeats: 5, vary: {protocol.pacing: [true]}}
  - {link: geo8, queue_kb: 100, channels: 50, code: fixed-transfer, repeats: 5, vary: {protocol.tcp_buffer_kb: [4194]}}
  - {link: geo8, queue_kb: 100, channels: 50, code: fixed-transfer, repeats: 5, vary: {protocol.rack: [false]}}
  - {link: geo8, queue_kb: 100, channels: 50, code: fixed-transfer, repeats: 5, vary: {protocol.tail_probes: [false]}}
  - {link: geo8, queue_kb: 100, channels: 50, code: fixed-transfer, repeats: 5, vary: {protocol.hystart: [false]}}
  - {link: meo32, queue_kb: 200, channels: 15, code: [uncoded, adaptive-transfer], repeats: 5, vary: {protocol.pacing: [true]}}
  - {link: geo16, queue_kb: 120, channels: 10, code: [uncoded, adaptive-transfer], repeats: 5, vary: {protocol.pacing: [true]}}
  - {link: meo32, queue_kb: 200, channels: 15, code: [uncoded, adaptive-transfer], repeats: 5, vary: {demand.server_rate_mbps: [1]}}
  - {link: geo16, queue_kb: 120, channels: 10, code: [uncoded, adaptive-transfer], repeats: 5, vary: {demand.server_rate_mbps: [1]}}
  - {link: meo32, queue_kb: 200, channels: 15, code: [uncoded, adaptive-transfer], repeats: 5, vary: {protocol.tcp_buffer_kb: [4194]}}
  - {link: geo16, queue_kb: 120, channels: 10, code: [uncoded, adaptive-transfer], repeats: 5, vary: {protocol.tcp_buffer_kb: [4194]}}
  - {link: meo32, queue_kb: 200, channels: 15, code: [uncoded, adaptive-transfer], repeats: 5, vary: {protocol.rack: [false]}}
  - {link: geo16, queue_kb: 120, channels: 10, code: [uncoded, adaptive-transfer], repeats: 5, vary: {protocol.rack: [false]}}
  - {link: meo32, queue_kb: 200, channels: 15, code: [uncoded, adaptive-transfer], repeats: 5, vary: {protocol.tail_probes: [false]}}
  - {link: geo16, queue_kb: 120, channels: 10, code: [uncoded, adaptive-transfer], repeats: 5, vary: {protocol.tail_probes: [false]}}
  - {link: meo32, queue_kb: 200, channels: 15, code: [uncoded, adaptive-transfer], repeats: 5, vary: {protocol.hystart: [false]}}
  - {link: geo16, queue_kb: 120, channels: 10, code: [uncoded, adaptive-transfer], repeats: 5, vary: {protocol.hystart: [false]}}
