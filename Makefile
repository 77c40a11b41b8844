# Each target sets up what it needs, and says what it installs. ARGS is passed on: make demo ARGS="--model M"
BIN := .venv/bin
# The tests start gatecrew many times, and without bytecode each start compiles it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo serve test test-slow test-postgresql lint environment sandbox test-tools toolchains

help:
	@echo "make demo       play the whole story offline, against a simulated GitHub"
	@echo "make serve      run the GitHub App"
	@echo "make test       run the tests; make test-slow runs those that take minutes"
	@echo "make test-postgresql   run every story on PostgreSQL"
	@echo "make lint       check style, types and import layers"

demo serve: environment sandbox
	@$(BIN)/gatecrew $@ $(ARGS)

test: environment test-tools
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal $(ARGS)

test-slow: environment test-tools toolchains
	$(BIN)/pytest -n 2 --dist loadgroup -m slow --timeout 1800 $(ARGS)

test-postgresql: environment test-tools toolchains
	$(BIN)/pytest -n 2 --dist loadgroup -m "" --timeout 1800 --database postgresql tests/stories $(ARGS)

lint: environment
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

environment:
	@sh scripts/environment.sh

sandbox:
	@sh scripts/system-packages.sh bwrap socat rg prlimit

test-tools:
	@sh scripts/system-packages.sh bwrap socat rg prlimit node npm "postgresql=/usr/lib/postgresql/*/bin/initdb"

toolchains:
	@sh scripts/toolchains.sh
