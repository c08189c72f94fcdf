"""The project of all the files in one cargo workspace. Its tools see only mirrors of it."""

import atexit
import hashlib
import json
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from ...checkers import Unavailable
from ...checkers.watcher import Changes, Watcher
from ..manifests import Target, read_targets, targets_of
from ..toolchain import read_toml
from .background import complaint, run
from .compiler import Compiler, Finding, Texts, read_findings
from .mirror import Mirror
from .profile import analyzer_profile
from .tools import Tools

METADATA_SECONDS = 60
CHECK_SECONDS = 900


class CargoWorkspace:
    def __init__(self, tools: Tools, folders: Sequence[Path], *, trusted: bool) -> None:
        """The first folder is the workspace's root. Slow."""
        self._tools, self._root, self._trusted = tools, folders[0], trusted
        self.gap = ""
        """Why the dependencies cannot be read, if they cannot."""
        self._runs_code, self._targets = True, list[Target]()
        # Drafts are compiled in a mirror of their own, or rust-analyzer would hear of each.
        self._analyzed, self._compiled = (Mirror(folders, trusted=trusted) for _ in range(2))
        self._analyzed.fill()
        self._compiled.fill()
        for folder in folders:
            atexit.register(Watcher(folder, (), self._follow).close)
        self.survey()
        manifest, variables = self._manifest(self._analyzed), self._variables("analyzer")
        self.profile = analyzer_profile(
            tools, self._analyzed.root, str(manifest), self.path_of, variables, runs_code=trusted
        )
        self.compiler = Compiler(self._check)

    @property
    def has_generated_code(self) -> bool:
        """Might a build script or a procedural macro make code that rust-analyzer cannot see?"""
        return bool(self.gap) or (self._runs_code and not self._trusted)

    def path_of(self, file: Path) -> Path | None:
        return self._analyzed.of(file)

    def survey(self) -> None:
        """Read the packages, without running any."""
        rustc = [self._tools.toolchain.program("rustc"), "-vV"]
        version = run(rustc, self._compiled.root, self._tools.variables, METADATA_SECONDS).stdout
        host = [f"--filter-platform={it}" for it in re.findall(r"host: (\S+)", version)]
        ended = self._cargo(METADATA_SECONDS, "metadata", "--format-version=1", *host)
        if ended.returncode:
            self.gap = (
                f"cargo cannot read the dependencies ({complaint(ended)}), "
                "so rust-analyzer checks less. Run: cargo fetch"
            )
            return
        self._runs_code = _runs_code(json.loads(ended.stdout), self._manifest(self._compiled))
        self._targets = read_targets(ended.stdout, Path)
        if self.gap:
            self.gap = ""
            self._manifest(self._analyzed).touch()  # Has rust-analyzer load them too.

    def _follow(self, changes: Changes) -> None:
        paths = sorted(path for _, path in changes)
        if any(path.name == "Cargo.toml" for path in paths):
            self._runs_code = True  # Until the survey says otherwise.
        for path in paths:
            self._analyzed.refresh(path)
            self._compiled.refresh(path)
        if any(path.name in ("Cargo.toml", "Cargo.lock") for path in paths):
            try:
                self.survey()
            except Unavailable as error:
                self.gap = str(error)

    def _check(self, file: Path, texts: Texts) -> list[Finding]:
        if self.has_generated_code:
            raise Unavailable(self.gap or "rustc would run build scripts or procedural macros.")
        draft = self._compiled.of(file)
        if draft is None or not (targets := targets_of(draft, self._targets)):
            raise Unavailable(f"No target of the package holds {file.name}.")
        self._compiled.lay(texts)
        options = _likeliest(targets, draft).options
        ended = self._cargo(
            CHECK_SECONDS, "check", "--profile=test", "--message-format=json", *options
        )
        folder = self._manifest(self._compiled).parent
        findings = read_findings(ended.stdout, folder, draft, texts[file])
        if ended.returncode and not findings:
            raise Unavailable(f"cargo check failed ({complaint(ended)}).")
        return findings

    def _cargo(self, seconds: float, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [self._tools.toolchain.program("cargo"), *arguments]
        return run(
            command, self._manifest(self._compiled).parent, self._variables("rustc"), seconds
        )

    def _manifest(self, mirror: Mirror) -> Path:
        return mirror.of(self._root / "Cargo.toml") or mirror.root

    def _variables(self, user: str) -> dict[str, str]:
        """The target folder outlasts the server, so that dependencies are built only once."""
        key = hashlib.sha256(os.fsencode(self._root)).hexdigest()[:16]
        builds = user_cache_path("treecoder", appauthor=False) / "checks" / key / user
        own = dict.fromkeys(("CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"), str(builds))
        if not self._trusted:  # Whatever cargo's settings in the folders above the mirror say.
            own |= dict.fromkeys(("RUSTC_WRAPPER", "RUSTC_WORKSPACE_WRAPPER"), "")
            own["RUSTC"] = self._tools.toolchain.program("rustc")
        return self._tools.variables | own


def _runs_code(metadata: Any, manifest: Path) -> bool:
    """With unstable features, a manifest can also have rustc load a library."""
    targets = (target for package in metadata["packages"] for target in package["targets"])
    kinds = {kind for target in targets for kind in target["kind"]}
    settings = read_toml(manifest)
    is_unstable = not settings or "cargo-features" in settings
    return is_unstable or bool(kinds & {"custom-build", "proc-macro"})


def _likeliest(targets: list[Target], file: Path) -> Target:
    """A library and a program often start in one folder, and each declares its own modules."""
    module = Path(file.relative_to(targets[0].main_file.parent).parts[0]).stem
    declares = re.compile(rf"\bmod\s+{re.escape(module)}\s*;".encode()).search
    return next((it for it in targets if declares(it.main_file.read_bytes())), targets[0])
