triage:
  about: A report that asks for no change yet. Looks for duplicates and gaps, and tries to reproduce it.
  delivers: comment
  unattended: true
  triage: {agent: tech-lead, sees: issues, describes: true}
  baseline: {measure: suite, when: triage.reproducible}
  reproduce: {agent: debugger, writes: tests, when: baseline.works, describes: true}
  red: {measure: red, when: reproduce.changed, describes: true}
