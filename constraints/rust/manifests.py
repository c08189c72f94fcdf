"""The layout of a cargo workspace: its root, the folders that it needs, and its targets."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .toolchain import read_toml

_PROGRAMS = ("bin", "test", "example", "bench")


@dataclass(frozen=True)
class Target:
    package: str
    folder: Path
    """The package's."""
    name: str
    kind: str
    main_file: Path
    required_features: tuple[str, ...]

    @property
    def options(self) -> list[str]:
        choice = ["--lib"] if self.kind == "lib" else [f"--{self.kind}={self.name}"]
        features = (f"--features={it}" for it in self.required_features)
        return [f"--package={self.package}", *choice, *features]


def workspace_root(file: Path) -> Path | None:
    """As cargo finds it: the nearest package, unless a workspace above holds that."""
    folders = [folder for folder in file.parents if (folder / "Cargo.toml").is_file()]
    for folder in folders:
        workspace = read_toml(folder / "Cargo.toml").get("workspace")
        if isinstance(workspace, dict):
            excluded = (folder / it for it in workspace.get("exclude", ()))
            if not any(map(folders[0].is_relative_to, excluded)):
                return folder
    return folders[0] if folders else None


def folders_needed(root: Path) -> list[Path]:
    """The root, and every package elsewhere that is a dependency by path."""
    packages, waiting = {root}, [root]
    while waiting:
        folder = waiting.pop()
        manifest = read_toml(folder / "Cargo.toml")
        members = manifest.get("workspace", {}).get("members", ())
        named = [*(folder / it for it in _paths(manifest)), *_matching(folder, members)]
        found = {it.resolve() for it in named if (it / "Cargo.toml").is_file()} - packages
        packages |= found
        waiting += found
    outside = (it for it in packages if not it.is_relative_to(root))
    return [root, *sorted({workspace_root(it / "Cargo.toml") or it for it in outside})]


def read_targets(metadata: str, locate: Callable[[str], Path]) -> list[Target]:
    """From the output of `cargo metadata`, libraries first."""
    document = next(line for line in metadata.split("\n") if line.startswith("{"))
    targets = [
        Target(
            package["name"],
            locate(package["manifest_path"]).parent,
            target["name"],
            target["kind"][0] if target["kind"][0] in _PROGRAMS else "lib",
            locate(target["src_path"]),
            tuple(target.get("required-features", ())),
        )
        for package in json.loads(document)["packages"]
        for target in package["targets"]
        if target["kind"] != ["custom-build"]
    ]
    return sorted(targets, key=lambda target: target.kind != "lib")


def targets_of(file: Path, targets: list[Target]) -> list[Target]:
    """The target that starts at the file, or else those that start nearest above it."""
    if exact := [target for target in targets if target.main_file == file]:
        return exact
    for folder in file.parents:
        if near := [target for target in targets if target.main_file.parent == folder]:
            return near
    return []


def _paths(table: Any) -> Iterator[str]:
    if isinstance(table, dict):
        if isinstance(table.get("path"), str):
            yield table["path"]
        for value in table.values():
            yield from _paths(value)


def _matching(folder: Path, patterns: list[str]) -> Iterator[Path]:
    for pattern in patterns:
        yield from folder.glob(pattern) if "*" in pattern else [folder / pattern]
