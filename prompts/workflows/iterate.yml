iterate:
  about: Well-defined behaviour that is best pinned down by tests before any code is written.
  opening: {use: briefed}
  approval: {use: agreed, plan: brief}
  prepare: {use: runnable}
  loop: {use: test-first}
  check: {use: checked, fix: build, tests: tests}
