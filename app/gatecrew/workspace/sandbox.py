"""Where a repository's commands run: inside bubblewrap, or in the open where someone asked for that."""

import os
import shutil
import sysconfig
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from gatecrew.pipeline.value import Problem
from gatecrew.settings.sandbox import SandboxSettings
from gatecrew.settings.storage import StorageSettings
from gatecrew.workspace.disk import in_thread, renew
from gatecrew.workspace.limits import ProcessCap, Watch, kernel_limits
from gatecrew.workspace.process import Launch, Output, Ran, supervise
from gatecrew.workspace.system import System, survey

__all__ = ["Job", "NoSandbox", "Ran", "Sandbox", "no_sandbox", "open_sandbox"]

PROXY_PORT = 18080
_LONGEST_COMMAND = 120_000  # Linux takes 128 KiB in one argument
_ISOLATION = """--unshare-all --unshare-user --disable-userns --cap-drop ALL --die-with-parent --new-session
    --clearenv --as-pid-1 --uid 1000 --gid 1000 --hostname sandbox"""
_DEVICES = f"--proc /proc --dev /dev --size {2**28} --tmpfs /dev/shm"
# /proc too, or a sandbox that root started could write the kernel's settings.
_SEALED = "--remount-ro /proc --remount-ro /dev --remount-ro /"
_ETC = {
    "/etc/passwd": "root:x:0:0::/:/bin/sh\ncrew:x:1000:1000::/box/home:/bin/sh\nnobody:x:65534:65534::/:\n",
    "/etc/group": "root:x:0:\ncrew:x:1000:\nnogroup:x:65534:\n",
    "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
}
_BRIDGE = f"""socat -t 60 TCP-LISTEN:{PROXY_PORT},bind=127.0.0.1,fork,backlog=256 UNIX:"$2" 2>/dev/null &
until grep -q :{PROXY_PORT:04X} /proc/net/tcp; do kill -0 $! || exit 125; sleep 0.01; done
"""
# The shell stays as process 1, to reap orphans and to leave the command open to signals.
_INIT = 'cd -- "$0" || exit 125; /bin/sh -c "$1"; exit $?'
_FIXES = {
    "Unknown option": "Install bubblewrap 0.8 or later.",
    "mount proc": "In a container, unmask /proc: podman's `--security-opt unmask=ALL`, or docker's "
    "`--security-opt systempaths=unconfined`.",
    "": "Allow user namespaces. On Ubuntu 24.04, give /usr/bin/bwrap an AppArmor profile with `userns,`. "
    "In docker, add `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`.",
}


class NoSandbox(Problem):
    pass


@dataclass(frozen=True)
class Job:
    command: str
    tree: Path
    home: Path
    tmp: Path
    timeout: float
    writable: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str = ""
    keep: int = 200_000
    proxy: Path | None = None  # a unix socket in a readable folder


class Sandbox(ABC):
    isolated: bool
    capped = False

    def __init__(self, settings: SandboxSettings, *, serving: bool) -> None:
        self.settings, self.serving = settings, serving

    @abstractmethod
    def inside(self, folder: Path) -> str:
        """The path under which a command finds one of its job's folders."""

    @property
    @abstractmethod
    def toolchains(self) -> Mapping[str, str]:
        """PATH, and the other variables that lead to toolchains."""

    @abstractmethod
    def _launch(self, job: Job, env: Mapping[str, str], cleanup: ExitStack) -> Launch: ...

    async def run(self, job: Job) -> Ran:
        if "\0" in job.command or len(job.command.encode(errors="replace")) > _LONGEST_COMMAND:
            advice = f"A command holds at most {_LONGEST_COMMAND:,} bytes and no NUL. Put it in a file."
            return Ran(126, advice, 0)
        home, tmp = self.inside(job.home), self.inside(job.tmp)
        env = {"HOME": home, "TMPDIR": tmp, "USER": "crew", "LANG": "C.UTF-8", "TERM": "dumb", "CI": "true"}
        with ExitStack() as cleanup:
            launch = await in_thread(self._launch, job, {**env, **self.toolchains, **job.env}, cleanup)
            if cap := self.capped and ProcessCap.make(self.settings.sandbox_processes):
                cleanup.callback(cap.close)
                launch = replace(launch, argv=cap.entered(launch.argv))
            watch = Watch(self.settings, [job.tree, job.home, job.tmp, *job.writable], cap or None)
            return await supervise(launch, watch, Output(job.keep, self.settings.sandbox_output), job.timeout)


class _Open(Sandbox):
    isolated = False

    def inside(self, folder: Path) -> str:
        return str(folder)

    @property
    def toolchains(self) -> Mapping[str, str]:
        path = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
        found = {"PATH": path, "RUSTUP_HOME": str(Path.home() / ".rustup")}
        names = ("JAVA_HOME", "PYENV_ROOT", "RUSTUP_HOME")
        return found | {name: os.environ[name] for name in names if name in os.environ}

    def _launch(self, job: Job, env: Mapping[str, str], cleanup: ExitStack) -> Launch:
        limits = kernel_limits(self.settings, own_users=False) if shutil.which("prlimit") else []
        argv = [*limits, "/bin/sh", "-c", _INIT, f"./{job.cwd}", job.command]
        return Launch(argv, env, job.tree)


class _Bubblewrap(Sandbox):
    isolated = True

    def __init__(self, settings: SandboxSettings, program: str, system: System, *, serving: bool) -> None:
        super().__init__(settings, serving=serving)
        self._program, self._system = program, system

    def inside(self, folder: Path) -> str:
        return "/tmp" if folder.name == "tmp" else f"/box/{folder.name}"

    @property
    def toolchains(self) -> Mapping[str, str]:
        return {**self._system.env, "PATH": os.pathsep.join(["/box/bin", *self._system.path])}

    def _launch(self, job: Job, env: Mapping[str, str], cleanup: ExitStack) -> Launch:
        if any(path.is_relative_to("/tmp") for path in self._system.shown):
            renew(job.tmp)  # or bubblewrap would make mount points through an earlier command's links
        argv = [self._program, *_ISOLATION.split(), *_DEVICES.split()]
        for folder in (job.tree, job.home, job.tmp, *job.writable):
            argv += ["--bind", str(folder), self.inside(folder)]
        for folder in job.readable:
            argv += ["--ro-bind", str(folder), self.inside(folder)]
        argv += self._system_mounts()
        texts = {str(at): "<settings/>" * (at.suffix == ".xml") for at in self._system.hidden if at.is_file()}
        descriptors = {path: cleanup.enter_context(_holding(text)) for path, text in (_ETC | texts).items()}
        for path, descriptor in descriptors.items():
            argv += ["--ro-bind-data", str(descriptor), path]
        for name, value in env.items():
            argv += ["--setenv", name, value]
        argv += [*_SEALED.split(), "--chdir", self.inside(job.tree)]
        prlimit, *limits = kernel_limits(self.settings, own_users=True)
        # By its full path, since the job may set PATH.
        argv += [self.located(prlimit) or prlimit, *limits, "/bin/sh", "-c"]
        argv += [(_BRIDGE if job.proxy else "") + _INIT, f"./{job.cwd}", job.command]
        argv += [f"{self.inside(job.proxy.parent)}/{job.proxy.name}"] if job.proxy else []
        return Launch(argv, {}, Path("/"), list(descriptors.values()), namespaced=True)

    def located(self, name: str) -> str | None:
        if name in self._system.programs:
            return f"/box/bin/{name}"
        return shutil.which(name, path=os.pathsep.join(self._system.path))

    def _system_mounts(self) -> Iterator[str]:
        for path in self._system.shown:
            if path.is_symlink() and path.parent == Path("/"):
                yield from ("--symlink", str(path.readlink()), str(path))
            else:
                yield from ("--ro-bind-try", str(path), str(path))
        for name, program in self._system.programs.items():
            yield from ("--ro-bind-try", str(program), f"/box/bin/{name}")
        for path in self._system.hidden:
            if path.is_dir():
                yield from ("--tmpfs", str(path), "--remount-ro", str(path))


@contextmanager
def _holding(text: str) -> Iterator[int]:
    reading, writing = os.pipe()
    os.write(writing, text.encode())
    os.close(writing)
    try:
        yield reading
    finally:
        os.close(reading)


def no_sandbox(settings: SandboxSettings) -> Sandbox:
    """A clean environment and the limits, but commands can read and reach whatever this user can."""
    return _Open(settings, serving=False)


async def open_sandbox(settings: SandboxSettings, *, serving: bool) -> Sandbox:
    """Tries a command, so that a machine which cannot isolate one is found out at the start."""
    private = [StorageSettings.load().data_dir, Path(".env").absolute()]
    named = (os.environ.get(f"GATECREW_{name}_FILE") for name in ("PRIVATE_KEY", "MCP_SERVERS"))
    private += [Path(file).expanduser() for file in named if file]
    system = await in_thread(survey, settings.sandbox_paths, private)
    program = shutil.which("bwrap")
    sandbox = _Bubblewrap(settings, program or "", system, serving=serving)
    if not (program and sandbox.located("socat") and sandbox.located("prlimit")):
        raise NoSandbox(
            "There is no sandbox: it needs Linux, with the packages bubblewrap, socat and util-linux. "
            "Install them, or give a local command --no-sandbox if you trust the code."
        )
    with tempfile.TemporaryDirectory() as folder:
        probe = Job("true", Path(folder, "tree"), Path(folder, "home"), Path(folder, "tmp"), timeout=60)
        renew(probe.tree, probe.home, probe.tmp)
        if os.geteuid() == 0 and (cap := ProcessCap.make(settings.sandbox_processes)):
            cap.close()
            ProcessCap.sweep()
            sandbox.capped = True
        ran = await sandbox.run(probe)
        if not ran.ok and sandbox.capped:
            sandbox.capped = False
            ran = await sandbox.run(probe)
    if not ran.ok:
        fix = next(fix for symptom, fix in _FIXES.items() if symptom in ran.output)
        raise NoSandbox(f"The sandbox does not start here ({ran.output.strip() or ran.stopped}). {fix}")
    if serving and os.geteuid() == 0 and not sandbox.capped:
        import structlog  # a tenth of the start of `verify`, which logs nothing

        structlog.get_logger().warning(
            "As root with no pids cgroup, only polling limits processes. Run as an ordinary user."
        )
    return sandbox
