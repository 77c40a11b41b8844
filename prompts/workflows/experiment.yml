experiment:
  about: Improving a number that a command can measure, such as speed or accuracy, by trial and error.
  opening: {use: briefed}
  start: {measure: metric}
  goal: {agent: tech-lead, when: start.undetected}
  command: {gate: eval, when: start.undetected, back: {reject: goal}}
  first: {measure: metric, when: start.undetected, back: {error: goal}, max: 3}
  approval: {use: agreed, plan: brief}
  prepare: {use: runnable}
  idea: {agent: researcher}
  work: {agent: engineer, writes: [source, docs]}
  eval: {measure: metric, keep: best}
  journal: {agent: researcher}
  decide: {agent: tech-lead, when: eval.short, back: {promising: idea}, max: 10, at_max: go_on}
  mend: {agent: engineer, task: build, writes: [source, tests, docs], only_back: true}
  result: {measure: metric, describes: true}
  check: {use: checked, fix: mend, tests: mend}
  events: {pushed: result}
