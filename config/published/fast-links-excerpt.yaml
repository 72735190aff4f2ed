# The middle queue of each link in fast-links.yaml, with half of its repeats.
study: fast-links-excerpt
extends: fast-links.yaml
grid:
  - {link: meo160, queue_kb: 1000, channels: 180, code: [uncoded, titrated-60-6], repeats: 5}
  - {link: meo320, queue_kb: 2000, channels: 300, code: [uncoded, titrated-60-6], repeats: 5}
