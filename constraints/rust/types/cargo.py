"""Check the files of one cargo workspace. rust-analyzer and cargo see only mirrors of it."""

import atexit
import json
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from queue import SimpleQueue

from ...execution.sandbox import restricted_view
from ...tools.build_cache import BuildFolder
from ...tools.checkers import Changes, CheckerUnavailable, Diagnostic, Watcher, scratch_folder
from ...tools.folders import walk
from ...tools.links import is_link, link_or_copy
from ...tools.programs import trust_remedy
from ...tools.variables import build_variables
from ..diagnostics import read_errors
from ..manifests import Target, read_targets, read_toml, targets_of
from ..toolchain import CheckingTools, failure_cause, run_tool
from .project import Project, as_deep_as

METADATA_TIMEOUT_S = 60
CHECK_TIMEOUT_S = 900
MAX_FILES = 50_000

_RUSTC_WRAPPER = """#!/bin/sh\neval "exec $TREECODER_VIEW" '"$@"'\n"""
"""Cargo names its products after the wrapper's path, so the script is fixed and the view is not."""
_BARRED = ("rust-analyzer.toml", "rust-project.json", "rust-toolchain", "rust-toolchain.toml")
"""Never mirrored, since these settings can name a program to run."""
_COPIED_SUFFIXES = (".rs", ".toml", ".lock")
"""Other files are only read, by `include_str!` or a build script, so a link will do."""


@dataclass(frozen=True)
class Packages:
    targets: list[Target]
    runs_code: bool
    """Would a build run a build script or a procedural macro?"""
    runs_own_code: bool
    """Is one of those the workspace's own? It could then be made of the model's text."""


class Mirror:
    """A copy of the workspace, for tools that write into one and run what its settings name."""

    def __init__(self, folders: Sequence[Path], *, trusted: bool) -> None:
        self._folders, self._original = folders, Path(os.path.commonpath(folders))
        self._trusted = trusted
        own = Path(tempfile.mkdtemp(prefix="mirror-", dir=scratch_folder()))
        self.root = as_deep_as(self._original, own)
        self._overlaid: dict[Path, str] = {}
        count = len(folders)
        for top in filter(self.refresh, folders):
            for listing in walk(top, skips=lambda folder: not self.refresh(folder)):
                leaves = [*listing.file_paths, *listing.folder_links]
                if (count := count + len(leaves) + len(listing.folders)) > MAX_FILES:
                    raise CheckerUnavailable(
                        f"The cargo workspace has over {MAX_FILES:,} files.",
                        "Move its Cargo.toml down to the folder that holds the crates.",
                    )
                for path in leaves:
                    self.refresh(path)

    def of(self, path: Path) -> Path | None:
        """The file's copy. None if it lies elsewhere, or behind a link to the user's folder."""
        path = path.parent.resolve() / path.name
        if not any(map(path.is_relative_to, self._folders)):
            return None
        copy = self.copy_of(path)
        return copy if copy.parent.resolve() == copy.parent else None

    def refresh(self, path: Path) -> bool:
        """Follow a change on disk. True for a folder, whose entries need refreshing in turn."""
        with suppress(OSError):
            copy = self.copy_of(path) if path in self._folders else self.of(path)
            if copy is None or path in self._overlaid or self._is_left_out(path):
                return False
            if path in self._folders or _holds_sources(path):
                copy.mkdir(parents=True, exist_ok=True)
                return True
            if copy.is_dir() and not is_link(copy):
                shutil.rmtree(copy)
            if path.suffix in _COPIED_SUFFIXES and path.is_file():
                _write(copy, path.read_bytes())
            else:
                copy.unlink(missing_ok=True)
                if path.exists():
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    link_or_copy(copy, path)
        return False

    def overlay(self, texts: Mapping[Path, str]) -> None:
        """Show these texts in place of their files, until the next call."""
        old, self._overlaid = self._overlaid, dict(texts)
        for path, text in texts.items():
            if copy := self.of(path):
                _write(copy, text.encode(errors="replace"))
        for path in old.keys() - texts.keys():
            self.refresh(path)

    def copy_of(self, path: Path) -> Path:
        return self.root / path.relative_to(self._original)

    def _is_left_out(self, path: Path) -> bool:
        if path in self._folders:
            return False
        barred = (*_BARRED, ".git") if self._trusted else (*_BARRED, ".git", ".cargo")
        parts = (it.lower() for it in path.relative_to(self._original).parts)
        is_barred = any(it in barred or it.removeprefix(".") in _BARRED for it in parts)
        return is_barred or path == scratch_folder() or (path / "CACHEDIR.TAG").exists()


class CargoWorkspace(Project):
    def __init__(self, tools: CheckingTools, folders: Sequence[Path], *, trusted: bool) -> None:
        """Copy the folders, of which the first is the workspace's root. This is slow."""
        super().__init__(tools)
        self._root, self.folders, self._trusted = folders[0], folders, trusted
        self._builds = BuildFolder(self._root, "types")
        self._packages = Packages([], runs_code=True, runs_own_code=True)
        self._analyzed = Mirror(folders, trusted=trusted)
        self._changed: SimpleQueue[Path] = SimpleQueue()
        for folder in folders:
            atexit.register(Watcher(folder, (), self._on_file_changes).close)
        self.load_packages()
        root, manifest = self._analyzed.root, str(self._manifest(self._analyzed))
        variables = self._variables("analyzer")
        self.profile = self._analyzer_profile(root, manifest, variables, runs_code=trusted)

    @cached_property
    def _compiled(self) -> Mirror:
        """The mirror for rustc's trial files. In the other, rust-analyzer would hear of each."""
        return Mirror(self.folders, trusted=self._trusted)

    def lacks_generated_code(self, warning: str) -> bool:
        was_not_run = self._packages.runs_code and (warning or not self._trusted)
        return bool(self.dependency_error or was_not_run)

    def path_of(self, file: Path) -> Path | None:
        return self._analyzed.of(file)

    def load_packages(self) -> None:
        try:
            self._packages = self._read_packages(self._analyzed)
        except CheckerUnavailable as error:
            self.dependency_error = error
        else:
            if self.dependency_error:
                self.dependency_error = None
                self._manifest(self._analyzed).touch()  # Has rust-analyzer load them too.

    def _on_file_changes(self, changes: Changes) -> None:
        paths = sorted(path for _, path in changes)
        for path in paths:
            self._analyzed.refresh(path)
            self._changed.put(path)
        if any(path.name in ("Cargo.toml", "Cargo.lock", "build.rs") for path in paths):
            self.load_packages()

    def _check(self, file: Path, texts: Mapping[Path, str]) -> list[Diagnostic]:
        if self.dependency_error:
            raise CheckerUnavailable(self.dependency_error.cause, self.dependency_error.remedy)
        self._refuse_to_run(self._packages)
        while not self._changed.empty():
            self._compiled.refresh(self._changed.get())
        self._compiled.overlay(texts)
        packages = self._read_packages(self._compiled)  # What was loaded may be out of date.
        self._refuse_to_run(packages)
        draft = self._compiled.of(file)
        if draft is None or not (targets := targets_of(draft, packages.targets)):
            raise CheckerUnavailable(f"No target of the package holds {file.name}.")
        command = [self._tools.cargo, "check", "--profile=test", "--message-format=json"]
        command += _likeliest_target(targets, draft).options
        self._builds.touch()
        folder = self._manifest(self._compiled).parent
        variables = self._variables("rustc") | self._confinement()
        ended = self._compile(command, folder, variables, CHECK_TIMEOUT_S)
        errors = read_errors(ended.stdout, folder, draft, texts[file])
        if ended.returncode and not errors:
            raise CheckerUnavailable(f"cargo check failed ({failure_cause(ended)}).")
        return errors

    def _confinement(self) -> dict[str, str]:
        """Variables that keep rustc to the workspace's files, where it compiles the workspace.

        The build scripts of dependencies see no draft, and may need any part of the machine.
        """
        (target := self._builds.path / "rustc").mkdir(parents=True, exist_ok=True)
        readable = [*self._tools.compiler_paths, *self.folders, self._compiled.root]
        if not (view := restricted_view(readable, target)):
            return {}
        wrapper = self._builds.path / "rustc-wrapper"
        if not (wrapper.is_file() and wrapper.read_text() == _RUSTC_WRAPPER):
            wrapper.write_text(_RUSTC_WRAPPER)
        wrapper.chmod(0o755)
        return {"RUSTC_WORKSPACE_WRAPPER": str(wrapper), "TREECODER_VIEW": shlex.join(view)}

    def _refuse_to_run(self, packages: Packages) -> None:
        if packages.runs_own_code:
            raise CheckerUnavailable(
                "rustc was left out, as it would run the workspace's own build scripts or macros."
            )
        if packages.runs_code and not self._trusted:
            raise CheckerUnavailable(
                "rustc was left out, as it would run the build scripts or macros of dependencies.",
                trust_remedy(self._root),
            )

    def _read_packages(self, mirror: Mirror) -> Packages:
        """Ask `cargo metadata`, which runs no code of the packages."""
        command = [self._tools.cargo, "metadata", "--format-version=1"]
        command.append(f"--filter-platform={self._tools.host_triple}")
        folder = self._manifest(mirror).parent
        ended = run_tool(command, folder, self._variables("rustc"), METADATA_TIMEOUT_S)
        if ended.returncode:
            raise CheckerUnavailable(
                f"cargo cannot read the dependencies ({failure_cause(ended)}), "
                "so rust-analyzer checks less.",
                "Run: cargo fetch",
            )
        sources = {
            package["source"]  # None for a package that is given by its path.
            for package in json.loads(ended.stdout)["packages"]
            for target in package["targets"]
            if {"custom-build", "proc-macro"}.intersection(target["kind"])
        }
        manifest = read_toml(self._manifest(mirror))
        if not manifest or "cargo-features" in manifest:  # These can have rustc load a library.
            sources.add("unstable features")
        return Packages(read_targets(ended.stdout, Path), bool(sources), None in sources)

    def _manifest(self, mirror: Mirror) -> Path:
        return mirror.copy_of(self._root / "Cargo.toml")

    def _variables(self, tool: str) -> dict[str, str]:
        """The tool's environment. Its target folder outlasts the server, to keep what is built."""
        builds = self._builds.path / tool
        own = {"CARGO_TARGET_DIR": str(builds), "CARGO_BUILD_BUILD_DIR": str(builds)}
        if not self._trusted:  # Whatever cargo's settings in the folders above the mirror say.
            own |= {"RUSTC": self._tools.rustc, "RUSTC_WRAPPER": "", "RUSTC_WORKSPACE_WRAPPER": ""}
        return (build_variables() if self._trusted else {}) | self._tools.variables | own


def _likeliest_target(targets: list[Target], file: Path) -> Target:
    """The target that declares the file's module. A library and a program may share a folder."""
    module = Path(file.relative_to(targets[0].main_file.parent).parts[0]).stem
    declares = re.compile(rf"\bmod\s+{re.escape(module)}\s*;".encode()).search
    return next((it for it in targets if declares(it.main_file.read_bytes())), targets[0])


def _holds_sources(path: Path) -> bool:
    is_foreign = path.name == "node_modules" or (path / ".cargo-checksum.json").exists()
    return path.is_dir() and not (is_link(path) or path.name.startswith(".") or is_foreign)


def _write(copy: Path, content: bytes) -> None:
    """Write only a file that differs, since cargo builds again whatever has a new time stamp."""
    if copy.is_symlink():
        copy.unlink()
    if not copy.is_file() or copy.read_bytes() != content:
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
