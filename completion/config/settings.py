"""The settings, each with who may set it, its default, its limits and its description."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pathspec import GitIgnoreSpec
from pydantic import AfterValidator, Field, field_validator

from ...constraints import CONSTRAINTS
from ...constraints.python.settings import PythonSettings
from ...constraints.settings import (
    AnyWorkspace,
    InvalidValue,
    LanguageSettings,
    SettingsTable,
    TrustedWorkspace,
    UserOnly,
    one_of,
)
from ...constraints.sql.settings import SqlSettings
from ...engine import STRATEGIES, Greedy, ModelError, RemoteOptions, Strategy, Vocabulary
from ...engine.models import CACHE_MB, KERNEL_NAMES
from ...engine.models.remote import api_root, is_url
from ...engine.strategies import build_strategy


def _loaded(strategy: str) -> str:
    """Load the strategy now, so that a broken plug-in is reported with the settings."""
    _ = STRATEGIES[strategy]
    return strategy


_StrategyName = Annotated[str, one_of("strategy", STRATEGIES), AfterValidator(_loaded)]
_ConstraintNames = list[Annotated[str, one_of("constraint", CONSTRAINTS)]]


class InlineSettings(SettingsTable):
    strategy: AnyWorkspace[_StrategyName] = "beam"
    """How to search, such as `beam`, `best-first`, `mcts`, `itergen`, `smc` or `mcmc-restart`."""
    width: AnyWorkspace[int] = Field(default=3, ge=1, le=256)
    """The search's width: hypotheses in a beam, tokens tried at a node, particles or samples."""
    j: AnyWorkspace[int] = Field(default=0, ge=0, le=1024)
    """Only this many of the likeliest tokens are tried at a node. 0 leaves it to the strategy."""
    allow: AnyWorkspace[list[Annotated[str, Field(min_length=1)]]] = []
    """Texts, such as `def`, whose first token is tried as well as the `j` likeliest."""
    steps: AnyWorkspace[int] = Field(default=10, ge=0, le=10_000)
    """Steps of an `mcmc-*` chain, rounds of `asap` and `mcts`, or `itergen`'s tries at a symbol."""
    max_draws: AnyWorkspace[int] = Field(default=64, ge=1)
    """How many tokens may be rejected at one position before a sampler gives it up."""
    margin: AnyWorkspace[float] = Field(default=2.5, ge=0)
    """The beam gives up hypotheses that fall this many nats behind the best."""
    temperature: AnyWorkspace[float] = Field(default=1.0, ge=0.01, le=100)
    """The temperature of `distinct` and `sampling`. Lower keeps closer to the likeliest tokens."""
    constraints: AnyWorkspace[_ConstraintNames] = ["syntax", "types", "schema", "grammar"]
    """The checks that a suggestion must not fail."""
    budget_ms: AnyWorkspace[int] = Field(default=1000, ge=1)
    """The longest that an editor waits. Commands have no deadline unless this is set."""
    context_tokens: AnyWorkspace[int] = Field(default=0, ge=0)
    """Tokens of context. 0 means 1,536, or fewer or more to suit the model's speed."""

    def build_strategy(self, **more: object) -> Strategy:
        own = self.model_dump(exclude=None if self.j else {"j"})
        return build_strategy(self.strategy, **own, **more)

    def build_expansion(self, vocabulary: Vocabulary) -> Greedy | None:
        allowed = [token for text in self.allow for token in vocabulary.encode(text)[:1]]
        return Greedy(self.j, allowed) if self.j else None


class DeepSettings(InlineSettings):
    strategy: AnyWorkspace[_StrategyName] = "distinct"
    """How to search for a body. It takes the same names as `inline.strategy`."""
    width: AnyWorkspace[int] = Field(default=16, ge=1, le=256)
    """The search's width. For `distinct`, how many bodies are written at a time."""
    margin: AnyWorkspace[float] = Field(default=10.0, ge=0)
    """The beam gives up bodies that fall this many nats behind the best."""
    temperature: AnyWorkspace[float] = Field(default=0.9, ge=0.01, le=100)
    """Higher gives more varied bodies. Unless you set it, Python uses 0.6 and Rust 0.4."""
    constraints: AnyWorkspace[_ConstraintNames] = [
        *("syntax", "no-comments", "signature", "no-hard-coding"),
        *("types", "schema", "compiles", "tests", "grammar"),
    ]
    """The checks that a body must not fail. There are also `executes` and `no-explanations`."""
    budget_ms: AnyWorkspace[int] = Field(default=60_000, ge=1)
    """The longest that a search takes, set-up aside. One test run may take a fifteenth of it."""
    context_tokens: AnyWorkspace[int] = Field(default=1024, ge=16)
    """The most tokens of the project and its tests that the model reads, besides the stub."""
    max_expansions: AnyWorkspace[int] = Field(default=0, ge=0)
    """Ends a search after the model has been asked about this many nodes. 0 means no limit."""
    vote_ms: AnyWorkspace[int] = Field(default=15_000, ge=0)
    """The longest that a search goes on after a body has passed, to vote. 0 takes the first."""
    repairs: AnyWorkspace[int] = Field(default=3, ge=0, le=10)
    """How often a check may mend a body that it rejects, as with a cast that rustc suggests."""

    def for_language(self, name: str) -> Self:
        """A copy with the language's own default for each setting that was not set."""
        defaults = DEEP_DEFAULTS.get(name, {})
        unset = {key: it for key, it in defaults.items() if key not in self.model_fields_set}
        return self.model_copy(update=unset)


DEEP_DEFAULTS: Mapping[str, Mapping[str, Any]] = {
    "python": {"temperature": 0.6},
    "rust": {"temperature": 0.4},
}
"""Where a language differs. docs/figures.md says how they were chosen."""


SECRETS = (
    *(".env*", "*.env", ".secrets*", "secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"),
    *(".netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".git-credentials", ".ssh/", ".aws/"),
    *("credentials.json", "credentials.toml", "*.tfvars", "*.tfstate"),
)


class SuggestSettings(SettingsTable):
    automatic: AnyWorkspace[bool] = True
    """Suggest while you type. If false, only when you ask."""
    in_comments: AnyWorkspace[bool] = True
    """Suggest while you type a comment."""
    length: AnyWorkspace[Annotated[str, one_of("length", ("sure", "line"))]] = "sure"
    """While you type, `sure` shows as much as is probably right, and `line` the whole line."""
    min_probability: AnyWorkspace[float] = Field(default=0.03, ge=0, le=1)
    """A line that is less likely than this is shown only when you ask. 0 shows all."""
    ahead: AnyWorkspace[bool] = True
    """In pauses, read the long prompt and prepare the next suggestion. It costs battery."""
    in_menu: AnyWorkspace[bool] = False
    """Also offer suggestions in the completion menu, for editors without ghost text."""


class LogSettings(SettingsTable):
    source_text: UserOnly[bool] = False
    """Write suggestions and their rejections to the log. A workspace's files cannot set it."""


class RemoteSettings(SettingsTable):
    tokenizer: TrustedWorkspace[str] = ""
    """The served model's Hugging Face id or folder. By default, the server's name for it."""
    model: TrustedWorkspace[str] = ""
    """Which model to use, on a server that has several."""
    top_j: AnyWorkspace[int] = Field(default=RemoteOptions.top_j, ge=1, le=1024)
    """How many of the likeliest tokens the server sends for each position."""
    timeout_s: AnyWorkspace[float] = Field(default=RemoteOptions.timeout_s, gt=0, le=86_400)
    """The longest wait for a server that is silent, busy or starting."""


class Settings(SettingsTable):
    model: TrustedWorkspace[str] = Field(default="auto", min_length=1)
    """A Hugging Face id, a folder, a GGUF file, `ollama:NAME:TAG` or a URL. It needs trust."""
    device: AnyWorkspace[Annotated[str, AfterValidator(str.lower)]] = "auto"
    """Where the model runs: `cpu`, `cuda`, `cuda:1` or `mps`. `auto` prefers an accelerator."""
    kernel: AnyWorkspace[Annotated[str, one_of("kernel", KERNEL_NAMES)]] = "auto"
    """How the model computes. Name one, such as `float32`, if runs must repeat exactly."""
    threads: AnyWorkspace[int] = Field(default=0, ge=0, le=256)
    """CPU threads for the model. 0 means all cores; the server leaves one of 4 or more free."""
    cache_mb: AnyWorkspace[int] = Field(default=CACHE_MB, ge=1, le=65536)
    """Memory that is kept between requests: the KV cache, and the latest outputs."""
    exclude: AnyWorkspace[list[str]] = Field(default=list(SECRETS))
    """Files that are never completed or shown to the model, as .gitignore patterns. They add up."""
    unchecked: AnyWorkspace[bool] = False
    """Also suggest in languages that have no checks."""
    sandbox: UserOnly[Annotated[str, one_of("sandbox", ("auto", "none"))]] = "auto"
    """`none` runs model-written code unconfined. A workspace's files cannot set it."""
    grammars: TrustedWorkspace[list[str]] = Field(default=[])
    """Grammar files that suggestions must match, in a mode whose `constraints` has `grammar`."""
    remote: RemoteSettings = RemoteSettings()
    suggest: SuggestSettings = SuggestSettings()
    inline: InlineSettings = InlineSettings()
    deep: DeepSettings = DeepSettings()
    python: PythonSettings = PythonSettings()
    sql: SqlSettings = SqlSettings()
    rust: LanguageSettings = LanguageSettings()
    log: LogSettings = LogSettings()

    @field_validator("model")
    @classmethod
    def _valid_url(cls, model: str) -> str:
        """Refuse a URL with a secret in it, before it can reach a status, log or result."""
        try:
            if is_url(model):
                api_root(model)
        except ModelError as error:
            raise InvalidValue(error.cause, error.remedy) from None
        return model

    @field_validator("exclude")
    @classmethod
    def _valid_patterns(cls, patterns: list[str]) -> list[str]:
        GitIgnoreSpec.from_lines(patterns)
        return patterns

    def for_language(self, name: str) -> dict[str, Any]:
        table = getattr(self, name, None)
        return table.model_dump(by_alias=True) if isinstance(table, LanguageSettings) else {}
