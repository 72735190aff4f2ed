# With the 100 channels of field.yaml, plain TCP fills geo8. With 50 it uses about 94%, as in Niue.
study: field-niue
extends: field.yaml
description: One coded transfer beside plain TCP, on a link that is as busy as Niue's was.
grid: [{link: geo8, queue_kb: 100, channels: 50, code: [uncoded, fixed-transfer], repeats: 10}]
