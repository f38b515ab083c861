pro:
  - text: >-
      One commit can change an API and all of its callers, so nothing is ever half migrated. There is
      one version of everything, and one search finds every use.
  - text: >-
      Run only the tests that a change can reach; path filters do that in ten lines. Five
      repositories cost five pipelines and a release dance, every week.
  - text: >-
      AGREED, on access: the public SDK gets its own repository, mirrored from ours. Everything that
      we deploy together stays together.
con:
  - text: >-
      And one broken test blocks everyone. Within a year each typo waits twenty minutes for a build
      of code that it never touched.
  - text: >-
      Granted, filters fix the build. They do not fix access: we cannot open the SDK to outsiders
      without opening the billing code too.
  - text: >-
      AGREED, provided that the mirror is automatic and a build over ten minutes counts as a bug.
chair:
  - text: >-
      Settled: one repository, with tests chosen by path and the public SDK mirrored out by a job.
      A build over ten minutes is a bug. Still open: how outsiders' patches to the mirror come back in.
