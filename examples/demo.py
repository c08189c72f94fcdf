"""Complete lines of the example workspaces through the language server, as an editor would.

Each line is cut at a mark and typed up to it. Arguments go to `treecoder serve`.
"""

import asyncio
import re
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

from treecoder.headless import SERVER, Editor

HERE = Path(__file__).parent
# The first request at a place reads the whole prompt, which a slow CPU cannot do in a second.
# A wide margin lets the search reach more of the model's mistakes.
SETTINGS = {"inline": {"budget_ms": 60_000, "margin": 5}, "suggest": {"length": "line"}}
SCENES = [
    # language, file, the text that is there, and that text while it is being typed
    ("python", "python/library.py", "loan.due < today]", "‸]"),
    ("python", "python/library.py", "key=lambda loan: loan.due,", "key=‸"),
    ("sql", "sql/reports.sql", "NOT IN (SELECT book_id FROM loans);", "NOT IN (SELECT book‸);"),
    ("sql", "sql/reports.sql", "WHERE loans.due < CURRENT_DATE", "WHERE ‸"),
    ("rust", "rust/src/lib.rs", "push(Loan { title, reader, due_day });", "push(‸);"),
    ("rust", "rust/src/lib.rs", "self.loans\n", "self.‸\n"),
]

console = Console(highlight=False, markup=False, soft_wrap=True)


async def main() -> None:
    async with Editor(HERE, SETTINGS, command=[*SERVER, *sys.argv[1:]]) as editor:
        await wait_for_model(editor)
        for scene in SCENES:
            await play(editor, *scene)


async def wait_for_model(editor: Editor) -> None:
    with console.status("Starting the server") as spinner:
        while (status := await editor.next_status()).state == "loading":
            spinner.update(Text(status.message))
    if status.state == "error":
        sys.exit(status.message)
    console.print(status.message)


async def play(editor: Editor, language: str, file: str, finished: str, unfinished: str) -> None:
    document = editor.open(HERE / file, language, (HERE / file).read_text(encoding="utf-8"))
    start = document.text.index(finished)
    document.replace(start, start + len(finished), unfinished.replace("‸", ""))
    document.cursor = start + unfinished.index("‸")
    before = document.text[: document.cursor].rpartition("\n")[2].lstrip()
    after = document.text[document.cursor :].partition("\n")[0]

    suggestions = await document.ask(by_hand=True)
    status = editor.statuses[-1]
    place = f"{file}:{document.position(document.cursor).line + 1}"
    console.print(f"\n{place}  ({status.latencyMs} ms)", style="bold")
    console.print(f"  line       {before}‸{after}")
    for suggestion in suggestions:
        console.print(
            Text.assemble("  suggested  ", before, (one_line(suggestion), "green"), after)
        )
    if not suggestions:
        console.print(f"  nothing    {status.message}")
    for it in status.rejected[:3]:
        why = (f"   {it.constraint}: {it.reason}", "dim")
        text = (one_line(it.text), "red")
        console.print(Text.assemble("  rejected   ", before, text, why))
    if not status.rejected:
        console.print("  rejected   nothing", style="dim")
    document.close()


def one_line(text: str) -> str:
    return re.sub(r"\n\s*", "⏎ ", text.rstrip())


asyncio.run(main())
