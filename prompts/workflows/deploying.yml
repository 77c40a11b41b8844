# After the merge. A repository cannot replace these two.

# Each environment in turn.
deploy:
  delivers: deployment
  survey: {effect: riders}
  consent: {gate: environment, when: [survey.riders, survey.gated]}
  rollout: {effect: deploy, back: {more: survey, riders: survey, dropped: survey}, max: 20}
  doubt: {gate: unknown, when: rollout.unknown, back: {approve: rollout, retry: rollout}}

rollback:
  delivers: deployment
  rollout: {effect: deploy}
  doubt: {gate: unknown, when: rollout.unknown, back: {approve: rollout, retry: rollout}}
