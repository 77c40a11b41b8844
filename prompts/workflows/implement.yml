implement:
  about: A small, clear change in a file or two, at the least cost.
  opening: {use: briefed}
  approval: {use: agreed, plan: brief}
  prepare: {use: runnable}
  build: {agent: engineer, writes: [source, tests, docs], describes: true}
  refactor: {gate: refactor, when: build.proposals, back: {approve: build}}
  check: {use: checked-lightly, fix: build}
