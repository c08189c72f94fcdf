"""Find a rust-analyzer that starts, and the standard library's source."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...checkers import Unavailable, scratch_folder
from ...language import NotReady
from ..toolchain import Toolchain, find_toolchain
from .background import complaint, run

PROBE_SECONDS = 10
REMEDY = "Run: rustup component add rust-analyzer rust-src"

USUAL_FOLDERS = (
    "~/.cargo/bin",
    "~/.local/bin",
    "~/.local/share/nvim/mason/bin",
    "~/.vscode*/extensions/rust-lang.rust-analyzer-*/server",
    "/opt/homebrew/bin",
    "/usr/local/bin",
    "/usr/bin",
)
"""An editor that was started from a desktop has little on its PATH."""
SYSTEM_PREFIXES = ("/usr", "/usr/local", "/opt/homebrew")


@dataclass(frozen=True)
class Tools:
    toolchain: Toolchain
    analyzer: str
    library: Path

    @property
    def variables(self) -> dict[str, str]:
        """With these, every program uses this toolchain and none downloads anything."""
        return _variables(self.toolchain)


def find_tools(trusted_folder: Path | None) -> Tools:
    """A trusted folder may choose its toolchain. Raises `Unavailable`."""
    try:
        toolchain = find_toolchain(trusted_folder or Path(scratch_folder().anchor))
    except NotReady as error:
        raise Unavailable(str(error)) from None
    return Tools(toolchain, _analyzer(toolchain), _linked(_library(toolchain)))


def _variables(toolchain: Toolchain) -> dict[str, str]:
    return {
        "PATH": os.pathsep.join(map(str, _search_path(toolchain))),
        "RUSTUP_TOOLCHAIN": str(toolchain.sysroot),
        "RUSTUP_AUTO_INSTALL": "0",
        "CARGO_NET_OFFLINE": "true",
        "CARGO_TERM_COLOR": "never",
    }


def _search_path(toolchain: Toolchain) -> list[Path]:
    """A relative entry would mean whichever project a program is started in."""
    return [toolchain.sysroot / "bin", *filter(Path.is_absolute, map(Path, os.get_exec_path()))]


def _analyzer(toolchain: Toolchain) -> str:
    """The first on PATH is often rustup's stand-in for a component that is not installed."""
    folders = (*_search_path(toolchain), *_usual_folders())
    found = (shutil.which("rust-analyzer", path=folder) for folder in folders)
    failures = []
    for program in dict.fromkeys(filter(None, found)):
        try:
            outside = Path(Path(program).anchor)
            ended = run([program, "--version"], outside, _variables(toolchain), PROBE_SECONDS)
        except Unavailable as error:
            failures.append(str(error))
            continue
        if ended.returncode == 0:
            return program
        failures.append(f"rust-analyzer did not start ({complaint(ended)}).")
    raise Unavailable(f"{failures[0] if failures else 'rust-analyzer is not installed.'} {REMEDY}")


def _usual_folders() -> Iterator[Path]:
    for pattern in (Path(it).expanduser() for it in USUAL_FOLDERS):
        if anchor := pattern.anchor:
            yield from sorted(Path(anchor).glob(str(pattern.relative_to(anchor))), reverse=True)


def _library(toolchain: Toolchain) -> Path:
    prefixes = (toolchain.sysroot, *map(Path, SYSTEM_PREFIXES))
    named = [Path(it) for it in [os.environ.get("RUST_SRC_PATH")] if it]
    for folder in (*named, *(it / "lib/rustlib/src/rust/library" for it in prefixes)):
        if (folder / "core/src/lib.rs").is_file():
            return folder.resolve()
    raise Unavailable(f"rust-analyzer lacks the standard library's source. {REMEDY}")


def _linked(library: Path) -> Path:
    """Without its Cargo.toml, for which rust-analyzer would want crates from the network."""
    links = Path(tempfile.mkdtemp(prefix="library-", dir=scratch_folder()))
    try:
        for crate in filter(Path.is_dir, library.iterdir()):
            (links / crate.name).symlink_to(crate, target_is_directory=True)
    except OSError:  # Windows asks a privilege for links.
        return library
    return links
