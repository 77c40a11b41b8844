# gatecrew starts this itself, when something keeps coming back.
learn:
  analysis: {agent: log-analyst}
  skill: {agent: skill-builder, writes: /.github/gatecrew/skills/, describes: true}
  check: {use: checked-lightly, fix: skill}
