- id: index-validate
  name: index validate
  description: Check the records of an inference-index registry.
  entry: index validate
  language: python
  files: ^(registry/|campaigns/|hardware/|site/|index\.toml$)
  pass_filenames: false
- id: index-fmt
  name: index fmt
  description: Write records in their canonical form.
  entry: index fmt
  language: python
  files: ^registry/.*\.json$
  require_serial: true
