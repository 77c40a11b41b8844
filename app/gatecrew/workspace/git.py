"""The host's git, which heeds no configuration, hook, filter or attribute but ours."""

import asyncio
import base64
import os
import re
import signal
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from gatecrew.pipeline.value import Problem
from gatecrew.workspace.disk import finish, in_thread

TIMEOUT = 1800
# In `info/attributes`, this outranks every `.gitattributes`.
NO_ATTRIBUTES = (
    "* -text !crlf !eol !ident !filter !working-tree-encoding !diff !merge !export-ignore !export-subst\n"
)
_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    "checkout.workers": "0",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
}
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_ALLOW_PROTOCOL": "file:http:https",
    "GIT_DEFAULT_REF_FORMAT": "files",
}
# How this machine finds git and reaches GitHub.
_INHERITED = {"PATH", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH"}
_READS = ("ls-remote", "fetch")
# The far end, or the way to it, had a bad moment.
_PASSING = re.compile(
    rb"returned error: (5\d\d|429)|RPC failed; (curl|HTTP 5)|early EOF|Connection reset|Empty reply"
)
_PAUSES = (0.2, 1, 3, 8)


class GitError(Problem):
    pass


@dataclass(frozen=True)
class Remote:
    url: str
    token: str = field(default="", repr=False)

    @property
    def local(self) -> bool:
        return not self.url.startswith(("http://", "https://"))

    @property
    def address(self) -> str:
        return str(Path(self.url).absolute()) if self.local and "://" not in self.url else self.url

    def program(self, name: str) -> list[str]:
        """The far end of a local transfer runs here too, and would run that checkout's hooks."""
        quiet = f"-c core.hooksPath={os.devnull} -c core.fsmonitor=false -c receive.autogc=false"
        quiet += " -c receive.denyCurrentBranch=refuse"  # its own setting may let a push change its files
        return [f"--{name}=git {quiet} -c 'safe.directory=*' {name}"] if self.local else []


@dataclass(frozen=True)
class Exited:
    status: int
    output: bytes
    errors: str

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace").strip()

    @property
    def fields(self) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.output).split("\0")[:-1]


async def git(
    folder: Path,
    *args: str | Path,
    feed: bytes = b"",
    env: Mapping[str, str] = {},
    remote: Remote | None = None,
    allow: tuple[int, ...] = (),
) -> Exited:
    """Runs git on the repository in `folder`. A status other than 0 or those in `allow` raises."""
    config, secrets = dict(_CONFIG), []
    if remote and remote.token:
        basic = base64.b64encode(f"x-access-token:{remote.token}".encode()).decode()
        config["http.extraHeader"] = f"Authorization: Basic {basic}"
        secrets = [remote.token, basic]
    environment = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED}
    environment |= {**_ENVIRONMENT, "GIT_DIR": str(folder), "GIT_CONFIG_COUNT": str(len(config)), **env}
    for number, (key, value) in enumerate(config.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}

    for pause in (*(_PAUSES if args[0] in _READS else ()), None):
        status, output, errors = await _call(args, env.get("GIT_WORK_TREE", folder), environment, feed)
        if not (pause and status and _PASSING.search(errors)):
            break
        await asyncio.sleep(pause)
    words = errors.decode(errors="replace").strip()
    for secret in secrets:
        words = words.replace(secret, "***")
    if status and status not in allow:
        raise GitError(f"git {args[0]} failed: {words[-2000:]}")
    return Exited(status, output, words)


async def _call(
    args: tuple[str | Path, ...], cwd: str | Path, env: Mapping[str, str], feed: bytes
) -> tuple[int, bytes, bytes]:
    pipe = asyncio.subprocess.PIPE
    # A file, since the event loops differ on writing to a process that has already ended.
    with tempfile.TemporaryFile() as fed:
        if feed:
            await in_thread(fed.write, feed)
            fed.seek(0)
        try:
            process = await asyncio.create_subprocess_exec(
                "git", *args, cwd=cwd, env=env, stdin=fed, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except FileNotFoundError as error:
            raise GitError(f"Could not start git: {error}. Check that git is installed.") from None
    talk = asyncio.ensure_future(process.communicate())
    try:
        if not (await asyncio.wait([talk], timeout=TIMEOUT))[0]:
            raise GitError(f"git {args[0]} took more than {TIMEOUT // 60} minutes and was stopped.")
        return await process.wait(), *talk.result()
    finally:
        if not talk.done():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await finish(talk)
