- id: doclift-lint
  name: doclift lint
  description: Find stale paths, broken links and missing imports in agent instructions and docs.
  entry: doclift lint
  args: [--errors-only]
  language: python
  # Moving or deleting any file can break a document that the commit does not touch.
  always_run: true
  pass_filenames: false
