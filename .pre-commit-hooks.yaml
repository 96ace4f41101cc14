# An extension can be any file, so both run on every commit.
- id: extlock-verify
  name: extlock verify
  description: Refuse skills, plugins, servers and hooks that differ from extlock.lock
  entry: extlock verify
  language: golang
  pass_filenames: false
  always_run: true
- id: extlock-lock-check
  name: extlock lock --check
  description: Refuse a commit that leaves extlock.lock out of date
  entry: extlock lock --check
  language: golang
  pass_filenames: false
  always_run: true
