feature:
  brief: {agent: tech-lead, describes: true}
  questions: {gate: questions, when: brief.unclear, back: {answer: brief}}
  spec: {agent: architect}
  design: {agent: designer, when: brief.user_facing}
  plan: {gate: plan, when: [run.plan, run.outsider, run.adopted, brief.risky], back: {reject: spec}}
  prepare: {use: runnable}
  build: {agent: engineer, writes: [source, tests, docs]}
  check: {use: checked, fix: build}
