study: auto-varying
extends: auto-steady.yaml
description: The cures against plain TCP, with calls, on a faster link and on two that vary.
protocol: {duration_s: 180}
links:
  fading: {preset: geo16, schedule: [{start_s: 20, duration_s: 20, every_s: 60, rate_pct: 50}]}
grid:
  - {link: meo64, queue_kb: 400, channels: 100, code: &codes [uncoded, auto, fq-codel, bbr, pep, pep-coded], repeats: 10}
  - {link: fading, queue_kb: 120, channels: 50, code: *codes, repeats: 10}
  - {link: leo, queue_kb: 1000, channels: 100, code: *codes, repeats: 10}
