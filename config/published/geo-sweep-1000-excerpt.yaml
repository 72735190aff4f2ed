# Six loads and four codes of geo-sweep-1000.yaml at full length, with half of its repeats.
study: geo-sweep-1000-excerpt
extends: geo-sweep-1000.yaml
description: The 2020 GEO sweep at six loads, on the strict link with a 1,000 kB queue.
shorten: {repeats: 5}
grid: {channels: [0, 20, 50, 100, 200, 500], code: [uncoded, coded-60-6, titrated-60-6, pep]}
