# None of these is in the published sweeps. They share the link, and the runs, of geo-sweep.yaml.
study: new-cures
description: PEP with coding, PUM codes, auto, BBR and CoDel, beside the published cures.
protocol: {duration_s: 600}
grid:
  link: geo16
  queue_kb: 120
  channels: [0, 20, 50, 100, 200, 500]
  code:
    [uncoded, titrated-60-6, pep-titrated-60-6, pum-60-6-3, pum-part-60-6-3, auto, bbr, codel]
  repeats: 10
