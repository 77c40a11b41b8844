# For code that others wrote. Routes back to `revision` are open only after `/revise`.
review:
  delivers: checks
  revision: {agent: engineer, task: build, writes: [source, tests, docs], when: run.revising}
  evidence: {measure: change, back: {failed: revision, unproven: revision}, max: 5}
  commands: {agent: devops, blind: true, when: evidence.undetected}
  confirm: {measure: suite, when: evidence.undetected, back: {error: commands}, max: 3, at_max: go_on}
  retest: {measure: change, when: confirm.works, back: {failed: revision, unproven: revision}, max: 5}
  expectations: {gate: expectations, when: [evidence.needs_decision, retest.needs_decision], back: {reject: revision}}
  review: {use: reviewed, fix: revision}
  ci: {measure: checks, when: [evidence.awaits_ci, retest.awaits_ci], back: {failed: revision}, max: 3}
  events: {pushed: evidence, revise: revision}

# A merge group. Its members have been reviewed, so no model is called and no gate opens.
queue:
  delivers: checks
  unattended: true
  evidence: {measure: change}
  ci: {measure: checks, when: evidence.awaits_ci}
