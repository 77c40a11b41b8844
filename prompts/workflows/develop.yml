develop:
  about: A large feature that needs research, a checked design, tests first and acceptance against its criteria.
  opening: {use: briefed}
  research: {agent: researcher}
  spec: {agent: architect}
  design: {agent: designer, when: brief.user_facing}
  design-check: {agent: tech-lead, back: {unsound: spec}, max: 3}
  approval: {use: agreed, plan: spec}
  prepare: {use: runnable}
  loop: {use: test-first}
  proof: {use: proven, fix: build, tests: tests}
  test-check: {agent: quality-guard, answers: brief.criteria, back: {untested: tests}, max: 3}
  review: {use: reviewed, fix: build, tests: tests, spec: spec}
  acceptance: {agent: tech-lead, answers: brief.criteria, back: {unmet: tests}, max: 3}
  summary: {agent: tech-lead, describes: true}
  ship: {use: released, fix: tests, retested: retest.awaits_ci}
