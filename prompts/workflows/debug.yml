debug:
  about: A bug whose cause is not known. Reproduces it, and proves the cause before any fix.
  opening: {use: briefed}
  approval: {use: agreed, plan: brief}
  prepare: {use: runnable}
  reproduce: {agent: debugger, writes: tests}
  red: {measure: red, back: {green: reproduce, unloadable: reproduce, error: reproduce}, max: 3}
  hypothesise: {agent: debugger}
  prove: {agent: debugger, back: {disproved: hypothesise}, max: 3}
  fix: {agent: debugger, task: implement, writes: [source, docs]}
  mend: {agent: engineer, task: build, writes: [source, tests, docs], only_back: true}
  evidence: {measure: change, back: {failed: prove, unproven: reproduce}, max: 5}
  expectations: {gate: expectations, when: evidence.needs_decision, back: {reject: mend}}
  review: {use: reviewed, fix: mend}
  summary: {agent: tech-lead, describes: true}
  ship: {use: released, fix: mend}
  events: {pushed: evidence, revise: mend, ci_failed: mend, conflict: mend}
