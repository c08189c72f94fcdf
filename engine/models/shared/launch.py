"""Names the model process that suits a model and its options, and starts it if none runs."""

import hashlib
import json
import os
import platform
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from platformdirs import user_state_path

from ...background import Job
from .. import LEAVE_A_CORE, ModelOptions
from .wire import DISCONNECTED, Connection, Message, Place

IDLE_S = 180
"""How long a model process outlives its last client, so that a restarted editor finds it."""
START_S = 30
RETRY_S = 0.1
DEVICE_VARIABLES = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")
_DETACH = "import subprocess, sys; subprocess.Popen(sys.argv[1:], stdout=1, stderr=2)"
"""Starts a program and exits, since editors end a server together with all its descendants."""


def processes_folder() -> Path:
    return user_state_path("treecoder", appauthor=False) / "models"


class Launcher:
    """Connects to the process for some options, whose `model` is the path of its files."""

    def __init__(self, options: ModelOptions) -> None:
        options = replace(options, threads=options.threads or LEAVE_A_CORE)
        self._options = {name: it for name, it in vars(options).items() if name != "remote"}
        devices = [os.environ.get(name) for name in DEVICE_VARIABLES]
        facts = [self._options, _stamps(Path(options.model)), _code(), devices, platform.node()]
        name = hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
        self.place = Place(processes_folder(), name)

    def join(self) -> Connection:
        """Connect to a process that runs. Raises one of `DISCONNECTED`."""
        self._ensure_private()
        return self._connect()

    def join_or_start(self) -> Connection:
        """Raises `OSError` if no process can be started or reached."""
        self.place.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._ensure_private()
        deadline, has_started = time.monotonic() + START_S, False
        while time.monotonic() < deadline:
            with suppress(*DISCONNECTED):
                return self._connect()
            time.sleep(RETRY_S if has_started else 0)  # Another one may be starting, or ending.
            self._start()
            has_started = True
        raise OSError(f"the process that holds {self.place.file('lock')} does not answer")

    def _connect(self) -> Connection:
        """A frozen process still takes connections, so the wait for its answer has an end."""
        opening = Job(self.place.connect).start("model connection")
        if error := opening.exception(START_S):
            # Raised again, it would keep the callers' frames, and so the model, in a cycle.
            raise OSError(str(error))
        return opening.result()

    def _ensure_private(self) -> None:
        status = self.place.folder.stat()
        if sys.platform != "win32" and (status.st_uid != os.getuid() or status.st_mode & 0o077):
            raise OSError(f"other users can open {self.place.folder}")

    def _start(self) -> None:
        """Start a process, which ends at once if another has the place."""
        place = self.place
        order = {"folder": str(place.folder), "name": place.name, "idle_s": IDLE_S}
        starting = Job(lambda: _run_host(order | {"options": self._options})).start("model start")
        try:
            starting.result(START_S)
        except TimeoutError:
            raise OSError(f"its process did not start in {START_S} s") from None


def _run_host(order: Message) -> None:
    """Start `host`, and read its output up to `ok`. Raises `OSError` if it ends before that.

    The output may never end: on Windows, a virtual environment's launcher keeps it open.
    """
    host = [sys.executable, "-P", "-X", "faulthandler", "-m", f"{__package__}.host"]
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _DETACH, *host, json.dumps(order)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        cwd=Path(sys.executable).parent,  # Never a project, which it would keep in use.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as process:
        last = "its process ended at once"
        for line in process.stdout or ():
            if (last := line.strip() or last) == "ok":
                return
    raise OSError(last)


def _stamps(model: Path) -> list[tuple[str, int, int]]:
    """What changes when a model's files are replaced."""
    files = sorted(it for it in model.iterdir() if it.is_file()) if model.is_dir() else [model]
    return [(it.name, it.stat().st_size, it.stat().st_mtime_ns) for it in files]


def _code() -> str:
    """A digest of the engine's source, which tells versions apart wherever they are installed."""
    files = sorted(Path(__file__).parents[2].rglob("*.py"))
    return hashlib.sha256(b"".join(it.read_bytes() for it in files)).hexdigest()
