- id: cardwright-lint
  name: Lint Agent Cards
  entry: cardwright lint
  language: python
  files: (^|/)([^/]*agent[-_.]?card[^/]*|\.well-known/agent)\.json$

- id: cardwright-diff
  name: Refuse breaking changes to Agent Cards
  entry: cardwright diff --base HEAD
  language: python
  files: (^|/)([^/]*agent[-_.]?card[^/]*|\.well-known/agent)\.json$

# It calls a running agent, so it runs before a push, on the target given in `args`.
- id: cardwright-doctor
  name: Check an agent against its card
  entry: cardwright doctor
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-push, manual]
