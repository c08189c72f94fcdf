"""Say whether a whole file is right, by running it. No constraint has a part in that.

The modules named `run_…`, and `contest`, run inside the sandbox and import nothing of ours.
"""

from .judge import Judge
from .python import PythonTests
from .rust import RustTests
from .sql import SameRows

__all__ = ["Judge", "PythonTests", "RustTests", "SameRows"]
