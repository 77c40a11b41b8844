# What agents may use. A role's `tools`, a stage's `allow` and `deny`, and the operator's
# GATECREW_AGENT_DENY name categories or single tools. docs/tools.md is generated from this file.

categories:
  file_read: {about: Read a file., tools: [read]}
  file_search: {about: Find files and lines., tools: [list, search]}
  code_query: {about: Find definitions and uses., tools: [map, symbol]}
  file_write: {about: "Change files, within what the stage may write.", tools: [edit, write, delete]}
  shell_safe: {about: "Run a command in the sandbox, with no network.", tools: [run]}
  shell_full: {about: "Run the project's set-up, which has network through the proxy.", tools: [set_up]}
  skills: {about: Open a skill., tools: [skill]}
  subagent: {about: Send out a read-only explorer., tools: [explore]}
  web_research: {about: Library docs and web search.}
  browser: {about: Drive a browser.}

# All that an explorer can have, whatever its role and the stage say.
explorer: [file_read, file_search, code_query]

# No layer can grant these. A pattern matches the name of a tool on any MCP server, which runs
# outside the sandbox.
never:
  user_interaction:
    about: People are asked at gates, and nowhere else.
  workflow_control:
    about: The ledger alone moves a run.
  git:
    about: The host commits, pushes and writes to GitHub.
    patterns: [git_add, git_commit, git_push, git_reset, git_checkout, push_files, create_or_update_file, "*merge_pull_request", "*merge_merge_request"]
  host_shell:
    about: Commands run in the sandbox alone.
    patterns: [bash, shell, exec, "*shell_command", execute_command, run_command, start_process, "browser_run_code*", browser_install]
  host_files:
    about: The host's files are closed to agents.
    patterns: [write_file, edit_file, move_file, create_text_file, browser_file_upload]
