feature:
  about: A change that needs a spec, because it spans several files or there is more than one way to build it.
  opening: {use: briefed}
  spec: {agent: architect}
  design: {agent: designer, when: brief.user_facing}
  approval: {use: agreed, plan: spec}
  prepare: {use: runnable}
  build: {agent: engineer, writes: [source, tests, docs]}
  refactor: {gate: refactor, when: build.proposals, back: {approve: build}}
  check: {use: checked, fix: build, tests: build, spec: spec}
