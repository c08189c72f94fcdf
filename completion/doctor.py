"""The checks of `treecoder doctor`, each of which tries one part of the set-up."""

import json
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import psutil

from ..constraints import LANGUAGES
from ..constraints.execution.sandbox import NoSandbox, Sandbox
from ..constraints.language import DoctorCheck
from ..constraints.tools import build_cache
from ..constraints.tools.checkers import CheckerUnavailable
from ..constraints.tools.programs import trust_remedy
from ..engine import Model, ModelError
from ..engine.models.llama.names import is_gguf
from ..engine.passwords import hide_passwords
from ..engine.search import ensure_suited
from .config.keys import values_of
from .config.loading import load, model_options
from .config.settings import Settings
from .config.sources import Configuration
from .config.workspace import log_file
from .prompt.budget import context_budget, time_reading
from .recommendation import Speed, largest_model
from .request import Cursor, NothingToComplete, resolve

LINE_TOKENS = 8
"""The length of a usual suggestion."""


def examine(folder: Path, configuration: Configuration) -> Iterator[DoctorCheck]:
    """Check everything but the model, which is slow to load."""
    yield from _settings(configuration)
    yield _trust(folder, configuration)
    for name, language in LANGUAGES.items():
        file = folder / f"treecoder_doctor{language.suffixes[0]}"  # It is never written.
        try:
            yield from language.doctor_checks(resolve(Cursor("", "", file), configuration).site)
        except NothingToComplete as reason:
            yield DoctorCheck(name, True, f"Not examined: {reason}")
        except CheckerUnavailable as error:
            yield DoctorCheck.failed(name, error)
    yield _sandbox(configuration.settings)
    yield _build_cache()
    yield DoctorCheck("log", True, str(log_file()))


def examine_model(settings: Settings, report: Callable[[str], None]) -> Iterator[DoctorCheck]:
    try:
        model = load(model_options(settings), report)
        report("Timing the model")
        speeds = [*_speed(model, settings)]
    except ModelError as error:
        yield DoctorCheck.failed("model", error)
        return
    yield DoctorCheck("model", True, " ".join([f"{model.description}.", *model.notes]))
    yield from speeds
    for name, mode in ("inline", settings.inline), ("deep", settings.deep):
        try:
            ensure_suited(model, mode.build_strategy(), mode.build_expansion(model.vocabulary))
        except ModelError as error:
            yield DoctorCheck.failed(f"{name} strategy", error)


def without_passwords(finding: DoctorCheck) -> DoctorCheck:
    detail, remedy = map(hide_passwords, (finding.detail, finding.remedy))
    return replace(finding, detail=detail, remedy=remedy)


def _settings(configuration: Configuration) -> Iterator[DoctorCheck]:
    values = values_of(configuration.settings)
    values["exclude"] = values["exclude"][len(Settings().exclude) :]
    lines = [
        f"{key} {'adds' if key == 'exclude' else '='} "
        f"{json.dumps(values[key], ensure_ascii=False)} (from {source})"
        for key, source in configuration.sources.items()
    ]
    rest = "The rest are at their defaults." if lines else "All are at their defaults."
    yield DoctorCheck("settings", True, "\n".join([*lines, rest]))
    yield from (DoctorCheck.failed("ignored setting", it) for it in configuration.ignored)


def _trust(folder: Path, configuration: Configuration) -> DoctorCheck:
    root = configuration.root_of(folder / "any") or folder
    if configuration.trusts(folder / "any"):
        return DoctorCheck("trust", True, f"{root} is trusted.")
    detail = f"{root} is not trusted, so deep mode runs none of its tests."
    return DoctorCheck("trust", True, detail, trust_remedy(root))


def _sandbox(settings: Settings) -> DoctorCheck:
    if settings.sandbox == "none":
        detail = "It is switched off, so model-written code runs unconfined."
        return DoctorCheck("sandbox", False, detail, 'Set `sandbox = "auto"`.')
    try:
        Sandbox().close()
    except NoSandbox as error:
        return DoctorCheck.failed("sandbox", error)
    except OSError as error:
        detail = f"It needs a temporary folder ({error.strerror})."
        return DoctorCheck("sandbox", False, detail, "Make room on the disk, or set TMPDIR.")
    return DoctorCheck("sandbox", True, "It starts, and runs a program.")


def _build_cache() -> DoctorCheck:
    cache = build_cache.cache_folder()
    size_bytes, max_bytes = build_cache.prune(cache), build_cache.MAX_BYTES
    detail = f"{size_bytes / 2**20:,.0f} MB of {max_bytes / 2**20:,.0f} MB, in {cache / 'builds'}."
    if size_bytes > max_bytes:
        remedy = "Builds that are in use are kept. Close the editors that have Rust files open."
        return DoctorCheck("build cache", False, detail, remedy)
    return DoctorCheck("build cache", True, detail)


def _speed(model: Model, settings: Settings) -> Iterator[DoctorCheck]:
    def write_ms(path: list[int]) -> float:
        """Time one more token: the likeliest, as a remote model is quick only on its own text."""
        started = time.perf_counter()
        path.append(int(model.logprobs([tuple(path)])[0].argmax()))
        return 1000 * (time.perf_counter() - started)

    inline, encode = settings.inline, model.vocabulary.encode
    write_ms(list(encode("# The first pass sets things up.")))
    if model.shares_passes:
        time_reading(model)
    tokens = min(context_budget(inline, model.tokens_per_second), model.max_tokens // 2)
    path = list(encode("total = price * count + 1\n" * tokens)[:tokens])
    prompt_tokens, prompt_ms = len(path), write_ms(path)
    line_ms = sum(write_ms(path) for _ in range(LINE_TOKENS))
    detail = (
        f"{prompt_ms:.0f} ms to read the prompt for a new function ({prompt_tokens} tokens), "
        f"then {line_ms / LINE_TOKENS:.0f} ms for each token written."
    )
    if line_ms > inline.budget_ms:
        remedy = f"Raise `inline.budget_ms` to {2 * line_ms:.0f}, or choose a smaller `model`."
        yield DoctorCheck("speed", False, detail, remedy)
    else:
        yield DoctorCheck("speed", True, detail)
    if model.parameters:
        reading = model.tokens_per_second or 1000 * prompt_tokens / prompt_ms
        yield _recommendation(Speed(model.parameters, line_ms, reading), settings)


def _recommendation(measured: Speed, settings: Settings) -> DoctorCheck:
    budget_ms, memory_bytes = settings.inline.budget_ms, psutil.virtual_memory().total
    found = largest_model(measured, budget_ms, memory_bytes, as_gguf=is_gguf(settings.model))
    if not found:
        detail = (
            "No size of Qwen2.5-Coder is expected to fit in memory, read prompts in time and "
            f"write a line in {budget_ms} ms here."
        )
        return DoctorCheck("recommended model", True, detail)
    name, speed = found
    detail = (
        f"{name} is the largest that should fit this machine: about {speed.line_ms:.0f} ms for a "
        f"line, of the {budget_ms} ms in `inline.budget_ms`."
    )
    is_in_use = math.isclose(speed.parameters, measured.parameters, rel_tol=0.1)
    return DoctorCheck(
        "recommended model", True, detail, "" if is_in_use else f'Set `model = "{name}"`.'
    )
