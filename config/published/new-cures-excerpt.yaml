# A light and a heavy load of new-cures.yaml at full length, with half of its repeats.
study: new-cures-excerpt
extends: new-cures.yaml
shorten: {repeats: 5}
grid: {channels: [20, 100]}
