# Parts that workflows share through `use`. No label starts one.

runnable:
  baseline: {measure: suite}
  commands: {agent: devops, blind: true, when: baseline.undetected}
  confirm: {measure: suite, when: baseline.undetected, back: {error: commands}, max: 3}

checked:
  evidence: {measure: change, back: {failed: $fix, unproven: $fix}, max: 5}
  adversary: {agent: quality-guard, writes: [new_tests], holds: true, when: evidence.gaps}
  retest: {measure: change, when: evidence.gaps, back: {failed: $fix, unproven: $fix, weak: $fix}, max: 3}
  expectations: {gate: expectations, when: [evidence.needs_decision, retest.needs_decision], back: {reject: $fix}}
  reviews: {review: [code, security, performance, fidelity], back: {needs_work: $fix}, max: 5}
  ship: {use: released, fix: $fix}
  events: {pushed: evidence}

released:
  summary: {agent: tech-lead, describes: true}
  ci: {measure: checks, when: evidence.awaits_ci, back: {failed: $fix}, max: 3}
  release: {gate: release, back: {reject: $fix}}
  guide: {agent: devops, when: release.manual, file: deployment_guide.md}
