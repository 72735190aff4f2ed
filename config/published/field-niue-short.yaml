study: field-niue-short
extends: field-niue.yaml
shorten: {duration_s: 90}
