"""A PostgreSQL server of the tests' own, on a socket in a private folder."""

import os
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg


def _program(name):
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[4]))
    program = found[-1] if found else shutil.which(name)
    assert program, "PostgreSQL is not installed. `make test` installs it."
    return program


class Postgres:
    def __init__(self, durable=False):
        self.folder = Path(tempfile.mkdtemp(prefix="gatecrew-pg-"))
        self._options = f"-k {self.folder} -h '' -c max_connections=200 -c fsync={durable}"
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self._names = count()

    def __enter__(self):
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run(
            "initdb", "--no-sync", "--auth=trust", "--username=gatecrew", "--encoding=UTF8", "--no-locale"
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "--options", self._options)

    def stop(self):
        """As in a crash, with no checkpoint."""
        self._run("pg_ctl", "stop", "--mode=immediate")

    def url(self, name):
        return f"postgresql://gatecrew:not-a-secret-at-all@/{name}?host={self.folder}"

    def new_database(self):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := f'crew{next(self._names)}')}")
        return self.url(name)

    def _run(self, name, *arguments):
        command = [_program(name), "--pgdata", self.folder / "data", *arguments]
        done = subprocess.run(command, user=self._user, cwd="/", env={}, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
