"""Read the editor's messages as fast as they come, however busy the machine is.

pygls' own reader visits a thread three times for each message, and falls behind a typist.
"""

import asyncio
import os
import sys
from contextlib import suppress
from threading import Event, Thread
from typing import BinaryIO

from pygls.io_ import StdoutWriter, run_async
from pygls.lsp.server import LanguageServer

CHUNK_BYTES = 1 << 16


def converse(server: LanguageServer, output: BinaryIO, hung_up: Event) -> None:
    """Until the editor says `exit` or goes away. Then sets `hung_up`, and waits for searches."""

    async def listen() -> None:
        report = server.report_server_error
        try:
            await run_async(hung_up, _Stdin(), server.protocol, error_handler=report)
        finally:
            hung_up.set()

    server.protocol.set_writer(StdoutWriter(output))
    with suppress(BrokenPipeError, EOFError, SystemExit):
        asyncio.run(listen())


class _Stdin(asyncio.StreamReader):
    def __init__(self) -> None:
        super().__init__(limit=sys.maxsize)
        Thread(target=self._fill, args=[asyncio.get_running_loop()], daemon=True).start()

    async def readline(self) -> bytes:
        await asyncio.sleep(0)  # A request must see its document before the next edit lands.
        return await super().readline()

    def _fill(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(RuntimeError):  # The loop has ended.
            with suppress(OSError):
                while chunk := os.read(sys.stdin.fileno(), CHUNK_BYTES):
                    loop.call_soon_threadsafe(self.feed_data, chunk)
            loop.call_soon_threadsafe(self.feed_eof)
