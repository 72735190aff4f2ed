# Each grid changes one setting of meo-sweep-excerpt.yaml.
study: meo-sweep-trials
extends: meo-sweep-excerpt.yaml
description: Possible causes of the differences in the 2020 MEO sweep.
testbed: virtual
grid:
  - link: meo64
    queue_kb: 400
    channels: [0, 100, 500, 2000]
    code: [uncoded, titrated-60-6]
    vary: {link.drop_merged_us: [50]}
    repeats: 5
  - {link: meo64, queue_kb: 400, channels: 100, code: pep, repeats: 5, vary: {link.drop_merged_us: [50]}}
  - {link: meo64, queue_kb: 400, channels: [500, 2000], code: [uncoded, titrated-60-6], repeats: 5, vary: {protocol.pacing: [true]}}
  - {link: meo64, queue_kb: 400, channels: [500, 2000], code: [uncoded, titrated-60-6], repeats: 5, vary: {demand.server_rate_mbps: [1]}}
  - {link: meo64, queue_kb: 400, channels: [500, 2000], code: [uncoded, titrated-60-6], repeats: 5, vary: {protocol.rack: [false]}}
