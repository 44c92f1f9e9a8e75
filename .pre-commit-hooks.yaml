- id: mettle
  name: mettle
  description: Finds the changes of this commit that no test notices.
  entry: mettle run --since HEAD
  language: python
  types: [python]
  pass_filenames: false
  require_serial: true
