"""An editor without a screen: it starts the server, opens files, types, asks and accepts."""

from .editor import SERVER, Document, Editor

__all__ = ["SERVER", "Document", "Editor"]
