"""Finding credentials and private details in text, and taking credentials out of it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from inference_index.findings import Finding, pointer
from inference_index.records.jsontext import squeeze
from inference_index.records.loose import Path

REDACTED = "[redacted]"

_NAME = r"(?:(?:api|access|secret|admin|private)[-_]?keys?|token|secret|password|passwd|passphrase)"
_VALUE = r"(?P<secret>[^\s\"',;&\\]+)"
_BY_FORM = {
    "Hugging Face token": r"\b(?P<secret>hf_[A-Za-z0-9]{30,})",
    "GitHub token": r"\b(?P<secret>gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})",
    "GitLab token": r"\b(?P<secret>glpat-[\w-]{20,})",
    "Slack token": r"\b(?P<secret>xox[abprs]-[\w-]{20,})",
    "AWS access key": r"\b(?P<secret>AKIA[0-9A-Z]{16})\b",
    "API key": r"(?<![\w-])(?P<secret>(?:sk-(?:[a-z0-9]+-){0,2}(?=[\w-]*[A-Za-z0-9]{16})|nvapi-|AIzaSy)[\w-]{20,})",
    "private key": r"(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*-----|\Z))",
}
_BY_PLACE = {
    "password in an address": r"://[^\s/:@\"]*:(?P<secret>[^\s/@\"]+)@",
    "bearer token": rf"(?i:\bbearer) +(?=[\w.~+/-]{{16}}){_VALUE}",
    "key or password": rf"(?i:(?P<name>{_NAME}))(?:=|[\"']?: *)[\"']?{_VALUE}",
    "key or password on a command line": rf"(?i:--(?:[a-z]+-){{0,3}}(?P<name>{_NAME})) +[\"']?{_VALUE}",
}
_PATTERNS = [(kind, re.compile(pattern)) for kind, pattern in (_BY_FORM | _BY_PLACE).items()]
_names_a_secret = lru_cache(maxsize=4096)(re.compile(rf"{_NAME}$", re.IGNORECASE).search)
# A vocabulary's special tokens, and speeds "per token", are no credentials.
_MODEL_TOKEN = re.compile(
    r"(?i)(?:eos|bos|pad|unk|sep|cls|mask|stop|start|end|first|last|next|per|image|special)[-_ ]?token$"
)
_PLACEHOLDER = re.compile(
    r"(?i)^(?:[$<{\[(%/~-]|\./)|[(\[]|^(?:none|null|true|false|empty|unset|required|optional|string|token-abc123)$"
    r"|x{4}|\*{3}|\.{3}|…|redacted|your|example|change.?me|placeholder|dummy|not.?(?:needed|required|used)|no.?key"
    r"|^(?:os|self|args|config|settings|env)\.|^(?-i:[A-Z_]*(?:TOKEN|KEY|PASSWORD)[A-Z_]*|[a-z_]*(?:token|key))$"
)
_PRIVATE = re.compile(
    r"(?P<home>(?<![\w.])(?:/home/|/Users/|[A-Za-z]:\\+Users\\+)"
    r"(?!(?i:user|username|you|me|ubuntu|runner|app|shared|public|default)\b)[^\W\d][\w.-]*)"
    r"|(?<![\w.+-])(?:10\.\d{1,3}|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d{1,3}\.\d{1,3}(?![\w-]|\.\d)"
)
# A quick look at a squeezed file decides whether it needs the patterns above. Each begins with a literal, which the
# regex engine finds far sooner than an alternation.
_HINTS = [
    re.compile(pattern)
    for pattern in rb"""
        token[^si_] key(?<!hardware_key) secret pass[wp] bearer ://[^/"]*@ hf_[a-z0-9]{30} gh[pousr]_ github_pat glpat-
        xox.- akia sk- nvapi- aizasy /home/ users[/\\] 10\.\d+\.\d+\.\d 192\.168\. 172\.\d\d\. \\u00[2-7]
    """.split()
]


def worth_scanning(squeezed: bytes) -> bool:
    return any(hint.search(squeezed) for hint in _HINTS)


@lru_cache(maxsize=8192)
def _is_dull(value: str) -> bool:
    return not worth_scanning(squeeze(value.encode()))


def _is_secret(name: str, value: str) -> bool:
    """Whether a value under a credential's name is one, and not a placeholder, a setting or prose."""
    if _PLACEHOLDER.search(value) or _MODEL_TOKEN.search(name):
        return False
    if "pass" in name.lower():
        return len(value) >= 4
    return len(value) >= 8 and not re.fullmatch(r"[\d.]{,11}|[a-z]{,15}|.*\s.*", value)


def find_secrets(text: str) -> Iterator[tuple[str, int, int]]:
    """The kind, start and end of each credential. One may be found under two kinds."""
    for kind, pattern in _PATTERNS:
        for match in pattern.finditer(text):
            if kind in _BY_FORM:
                real = not re.search(r"(?i)x{12}", match["secret"])
            else:
                name = text[max(0, match.start() - 12) : match.end("name")] if "name" in pattern.groupindex else "pass"
                real = _is_secret(name, match["secret"])
            if real:
                yield kind, *match.span("secret")


def redact(text: str) -> str:
    parts, done = [], 0
    for start, end in sorted((start, end) for _, start, end in find_secrets(text)):
        if start >= done:
            parts += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join(parts) + text[done:]


def _secret_finding(kind: str, path: str, at: str, line: int | None = None) -> Finding:
    hint = "Revoke it now, since git keeps it, and put a variable such as ${HF_TOKEN} in its place."
    return Finding("secret", path, at, f"This holds what looks like a credential ({kind}).", hint, line)


def _private_finding(match: re.Match[str], path: str, at: str, line: int | None = None) -> Finding:
    if match["home"]:
        message, hint = "A path names someone's home directory.", "Write ~ or a variable such as ${MODEL_ROOT}."
    else:
        message, hint = "This names an address on a private network.", "Write 127.0.0.1 or a variable such as ${HOST}."
    return Finding("private-detail", path, at, message, hint, line)


def scan_text(text: str, path: str) -> list[Finding]:
    """Each line of a text file that holds a credential, and the first that holds a private detail."""
    lines = {text.count("\n", 0, start) + 1: kind for kind, start, _ in reversed(list(find_secrets(text))[:100])}
    findings = [_secret_finding(kind, path, "", line) for line, kind in lines.items()]
    if match := _PRIVATE.search(text):
        findings.append(_private_finding(match, path, "", text.count("\n", 0, match.start()) + 1))
    return findings


def scrub(data: dict[str, Any], path: str) -> tuple[dict[str, Any], list[Finding]]:
    """A copy of a record without its credentials, so that nothing downstream can repeat one."""
    findings = []

    def clean(value: Any, at: Path, name: object) -> Any:
        """`name` is the key above a value, or the argument before it."""
        if isinstance(value, dict):
            return {(safe := clean(key, at, None)): clean(child, (*at, safe), key) for key, child in value.items()}
        if isinstance(value, list):
            flags = [None, *(item if isinstance(item, str) and item.startswith("--") else None for item in value)]
            return [clean(child, (*at, index), flags[index]) for index, child in enumerate(value)]
        if not isinstance(value, str):
            return value
        if not _is_dull(value):
            if "version" not in str(name) and (match := _PRIVATE.search(value)):
                findings.append(_private_finding(match, path, pointer(*at)))
            if found := next(find_secrets(value), None):
                findings.append(_secret_finding(found[0], path, pointer(*at)))
                return redact(value)
        if isinstance(name, str) and _names_a_secret(name) and _is_secret(name, value):
            findings.append(_secret_finding("key or password", path, pointer(*at)))
            return REDACTED
        return value

    return clean(data, (), None), findings
