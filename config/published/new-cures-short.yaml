# new-cures.yaml in minutes. It shows the shape of the results, not their values.
study: new-cures-short
description: PEP with coding, PUM codes, auto, BBR and CoDel, beside the published cures.
protocol: {duration_s: 90}
keep_captures: none
grid:
  link: geo16
  queue_kb: 120
  channels: [50, 200]
  code:
    [uncoded, titrated-60-6, pep-titrated-60-6, pum-60-6-3, pum-part-60-6-3, auto, bbr, codel]
  repeats: 3
