"""The environment variables that a checker or compiler gets. All others may hold a secret."""

import os
import re
import sys
from pathlib import Path

_FOR_ANY_TOOL = re.compile(
    r"""
    PATH | HOME | USER | LOGNAME | TMPDIR | TE?MP | TZ | LANG | LANGUAGE | LC_[A-Z]+
    | XDG_(?:CACHE|CONFIG|DATA)_HOME | (?:DY)?LD_(?:FALLBACK_)?LIBRARY_PATH
    | NIX_LD(?:_LIBRARY_PATH)? | DEVELOPER_DIR | SDKROOT
    # Windows
    | SYSTEMROOT | SYSTEMDRIVE | WINDIR | COMSPEC | PATHEXT | USERPROFILE | USERNAME | HOMEDRIVE
    | HOMEPATH | (?:LOCAL)?APPDATA | PROGRAM(?:DATA|FILES|FILES\(X86\)|W6432) | OS
    | PROCESSOR_ARCHITECTURE | NUMBER_OF_PROCESSORS | NODEFAULTCURRENTDIRECTORYINEXEPATH
    # Python and its version managers
    | PYTHON(?:PATH|HOME|USERBASE|NOUSERSITE|SAFEPATH|PLATLIBDIR|UTF8|DONTWRITEBYTECODE)
    | VIRTUAL_ENV | CONDA_(?:PREFIX|DEFAULT_ENV|ROOT) | _CONDA_ROOT | PYENV_(?:ROOT|VERSION)
    | (?:ASDF|MISE)_(?:DIR|DATA_DIR|CONFIG_DIR|(?:PYTHON|RUST)_VERSION)
    # Rust
    | RUSTUP_(?:HOME|TOOLCHAIN) | RUST_MIN_STACK | RUSTC_BOOTSTRAP | RUSTFLAGS
    | CARGO_(?:HOME|INCREMENTAL|ENCODED_RUSTFLAGS|BUILD_(?:JOBS|TARGET|RUSTFLAGS))
    | CARGO_TARGET_\w+_(?:LINKER|RUSTFLAGS) | CARGO_REGISTRIES_\w+_(?:INDEX|PROTOCOL)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_FOR_BUILD_SCRIPTS = re.compile(
    r"""
    (?:HOST_|TARGET_)?
    (?:CC|CXX|AR|RANLIB|CXXSTDLIB|(?:C|CXX|CPP|LD|AR)FLAGS|PKG_CONFIG|CMAKE
        |BINDGEN_EXTRA_CLANG_ARGS|NIX_(?:CFLAGS_\w+|LDFLAGS|(?:CC|BINTOOLS|PKG_CONFIG)_WRAPPER))
    (?:_[\w.-]+)?
    | LD | AS | NM | CPATH | (?:C|CPLUS)_INCLUDE_PATH | LIBRARY_PATH | INCLUDE | LIB | LIBPATH
    | \w+_(?:STATIC|DYNAMIC|NO_VENDOR|(?:NO|USE)_PKG_CONFIG|DEPLOYMENT_TARGET)
    | VSCMD_ARG_\w+ | VISUALSTUDIOVERSION | VCPKGRS_\w+ | PYO3_\w+ | PROTOC | SQLX_OFFLINE
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SEARCH_PATH = re.compile(r"(?i)PATH|PYTHON(?:PATH|HOME|USERBASE)|\w*LD_\w*LIBRARY_PATH")
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|KEY", re.IGNORECASE)
_URL_WITH_LOGIN = re.compile(r"://[^/\s]*@")


def tool_variables() -> dict[str, str]:
    """The user's variables that a tool needs to start, and to find toolchains and packages."""
    return {
        name: _absolute_entries(value) if _SEARCH_PATH.fullmatch(name) else value
        for name, value in _harmless().items()
        if _FOR_ANY_TOOL.fullmatch(name)
    }


def system_variables() -> dict[str, str]:
    """What a run needs to find the system's programs, such as a linker.

    Windows has no fixed folders for them, so there it gets the user's PATH and system variables.
    """
    if sys.platform == "win32":
        return {"PATH": ""} | {
            name: value for name, value in tool_variables().items() if not name.startswith("PYTHON")
        }
    return {"PATH": os.pathsep.join(["/usr/local/bin", os.defpath])}


def search_path(*first: Path) -> str:
    """A run's PATH: these folders, then the system's."""
    return os.pathsep.join([*map(str, first), system_variables()["PATH"]])


def build_variables() -> dict[str, str]:
    """What trusted build scripts need besides: compiler settings, and where things are installed.

    Each library names its own variable for that, as OPENSSL_DIR, so these are known by their value.
    """
    return {
        name: value
        for name, value in _harmless().items()
        if not _SECRET_NAME.search(name)
        and (_FOR_BUILD_SCRIPTS.fullmatch(name) or _is_folder_or_program(value))
    }


def withheld_variables() -> set[str]:
    """The names of the user's variables that not every tool gets."""
    return os.environ.keys() - tool_variables().keys()


def _absolute_entries(folders: str) -> str:
    """A search path less its empty and relative entries, which would lead into the workspace.

    Pyright starts Python there, which would then run an untrusted `sitecustomize.py`.
    """
    return os.pathsep.join(filter(os.path.isabs, folders.split(os.pathsep)))


def _harmless() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not _URL_WITH_LOGIN.search(value)}


def _is_folder_or_program(value: str) -> bool:
    return Path(value).is_absolute() and os.access(value, os.X_OK)
