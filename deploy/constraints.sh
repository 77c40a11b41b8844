#!/bin/sh
# Pins what the image installs, within pyproject.toml's bounds. Pins that still fit stay, unless given --upgrade.
set -eu
cd "$(dirname "$0")/.."
echo hatchling | .venv/bin/uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
    --custom-compile-command "sh deploy/constraints.sh" --output-file deploy/constraints.txt "$@" pyproject.toml -
