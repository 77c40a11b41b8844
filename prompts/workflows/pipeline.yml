pipeline:
  about: Proposing a GitHub Actions workflow that deploys the project.
  opening: {use: briefed}
  approval: {use: agreed, plan: brief}
  pipeline: {agent: devops, allow: file_write, writes: [/.github/workflows/deploy*, docs], describes: true}
  check: {use: checked-lightly, fix: pipeline}
