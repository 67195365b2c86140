- id: evalspec-check
  name: evalspec check
  description: Find every error in the repository's specs that needs no data.
  # Every spec, not only the changed ones: a change to a shared policy can break a spec that uses it.
  entry: evalspec check .
  pass_filenames: false
  language: python
  files: \.eval$
  types: [text]

- id: evalspec-fmt
  name: evalspec fmt
  description: Give specs the one canonical layout.
  entry: evalspec fmt
  language: python
  files: \.eval$
  types: [text]
