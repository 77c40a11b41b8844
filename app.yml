# The App's manifest: what gatecrew asks of GitHub, and why.
name: gatecrew
description: Label an issue; get a pull request whose claims were checked by the host.
public: false

default_permissions:
  checks: write # the evidence, the four reviews and the verdict
  contents: write # fetch the code, and push to gatecrew/ branches
  issues: write # status and gate comments, reactions, state labels
  metadata: read # the default branch, and who has write access
  pull_requests: write # open the pull request, keep its description current, mark it ready

# GitHub sends installation and installation_repositories to every App, unasked.
default_events:
  - check_run # with `evidence: ci`, the repository's own checks end
  - issue_comment # commands on an issue or a pull request
  - issues # a label starts or cancels a run; closing the issue stops it
  - pull_request # a new head or base needs a new verdict; closing or merging ends the run
  - pull_request_review # commands in a review
  - pull_request_review_comment # commands on a line of the diff
  - push # someone moves or deletes a gatecrew/ branch
  - repository # a new name, default branch or visibility; archiving stops all runs
