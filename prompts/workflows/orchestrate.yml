orchestrate:
  about: Work that is too large for one pull request, and splits into tasks that can be built side by side.
  delivers: comment
  opening: {use: briefed}
  supplied: {effect: read_manifest}
  spec: {agent: architect, when: supplied.absent}
  manifest: {agent: architect, when: supplied.absent}
  replan: {agent: architect, task: manifest, only_back: true}
  plan: {gate: plan, back: {reject: replan}}
  prepare: {use: runnable}
  issues: {effect: sub_issues}
  groups: {spawn: group, each: groups, describes: true}

group:
  tasks: {spawn: task, each: tasks, writes: source, parallel: 8, retries: 2, describes: true}
  build: {agent: engineer, writes: [source, tests, docs], only_back: true}
  check: {use: checked, fix: build, tests: build}

task:
  delivers: work
  unattended: true
  build: {agent: engineer, writes: [source, tests, docs]}
  evidence: {measure: change, back: {failed: build, unproven: build}, max: 2}
