from queue import Empty, SimpleQueue

import psutil

from treecoder.constraints.checkers import Watcher


def lookouts():
    return [it for it in psutil.Process().children() if "lookout" in " ".join(it.cmdline())]


def hear(changes, file):
    """The watches are set in the background, so the file is written until one notices."""
    for _ in range(120):
        file.write_text("x = 1\n")
        try:
            if file in [path for _, path in changes.get(timeout=0.5)]:
                return
        except Empty:
            continue
    raise AssertionError(f"{file} went unnoticed")


def test_many_folders_are_watched_by_a_process_that_ends_with_the_watcher(tmp_path):
    for n in range(250):
        (tmp_path / f"größe {n}").mkdir()
    changes, earlier = SimpleQueue(), lookouts()
    watcher = Watcher(tmp_path, (), changes.put)
    try:
        hear(changes, tmp_path / "größe 7" / "a.py")
        [lookout] = {*lookouts()} - {*earlier}
    finally:
        watcher.close()
    assert not lookout.is_running()
