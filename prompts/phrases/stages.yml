# What a stage says to a model about its work. Braces are filled in by str.format.

stage:
  unchanged: The work tree does not differ from the base branch. Make the change with the tools, then finish.
  misquoted: >-
    The quote in {title} is not in {path}. Copy it from the file, without the diff's + and - signs.
  flaky: "These tests pass or fail by chance; make them steady, or delete them: {tests}"
  draft: The work tree holds your earlier, unfinished work. Go on from it.
