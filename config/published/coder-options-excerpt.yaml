# A light and a heavy load of coder-options.yaml at full length, with half of its repeats.
study: coder-options-excerpt
extends: coder-options.yaml
shorten: {repeats: 5}
grid: {channels: [20, 100]}
