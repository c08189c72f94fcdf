"""What the VS Code installer is tested with: small wheels, and a Python that finds none."""

import shlex
import sys
import zipfile
from importlib.metadata import distribution


def write_wheel(folder, name, version, *, requires=(), script=None):
    """An empty package. `script` is a file that it installs as a program."""
    folder.mkdir(exist_ok=True)
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Requires-Dist: {it}" for it in requires]
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", "\n".join(metadata))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
        if script:
            wheel.write(script, f"{name}-{version}.data/scripts/{script.name}")


def write_wheel_of_pip(folder):
    """The tests' own pip, so that no index is needed."""
    folder.mkdir(exist_ok=True)
    pip = distribution("pip")
    with zipfile.ZipFile(folder / f"pip-{pip.version}-py3-none-any.whl", "w") as wheel:
        for file in pip.files:
            if file.parts[0] != ".." and file.suffix != ".pyc":
                wheel.write(file.locate(), file)


def python_without_wheels(folder):
    """A Python that claims another platform. In its environments, pip finds only itself."""
    write_wheel_of_pip(folder)
    config = shlex.quote(f"[install]\nfind-links = {folder}")
    (python := folder / "python").write_text(
        "#!/bin/sh\n"
        f'_PYTHON_HOST_PLATFORM=linux-other {shlex.quote(sys.executable)} "$@" || exit\n'
        "for last; do :; done\n"
        f'if [ -d "$last" ]; then echo {config} >"$last/pip.conf"; fi\n'
    )
    python.chmod(0o755)
    return python
