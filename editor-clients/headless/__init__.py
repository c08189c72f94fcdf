"""An editor without a screen: it starts the server, opens files, types, asks and accepts."""

from .document import Document
from .editor import SERVER, Editor

__all__ = ["SERVER", "Document", "Editor"]
