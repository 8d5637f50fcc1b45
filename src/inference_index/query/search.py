"""Search that forgives order, punctuation and one typo in a word. search.js does the same for the site."""

import re

from inference_index.domain.names import FILLER_WORDS, SYNONYMS

# `qwen27b` may mean `qwen 27b`, `2x3090s` may mean `2x 3090`, but `int8` is no `int` and `8`.
_JOINT = re.compile(r"(?<=[a-z]{3})(?=[\d.]+b$|\d{3})|(?<=\dx)(?=\d{3}|[a-z])|(?<=\d{3})(?:'?s$|(?=x\d$))|[-:/]")
_SIZE_OR_COUNT = re.compile(r"[\d.]+[bx]")
_DECIMAL_SIZE = r"\d+\.\d+(?=b\b)"


def _tidied(text: str) -> str:
    """In lower case, with one spelling for a count of devices, and a Mac as one word: its `Pro` is not its chip's."""
    text = re.sub(r"\b(\d\d?) ?(?:[×*]|x\b)", r"\1x ", text.lower())
    return re.sub(r"\bmac ?(book)? ?(pro|air|mini|studio)\b", r"mac\1\2", text)


def words(text: str) -> str:
    """Runs of letters, and numbers, each after a space. A size of 0.8B is one number, also where an id has `0-8b`."""
    text = _tidied(text)
    for size in re.findall(_DECIMAL_SIZE, text):
        text = text.replace(f"{size.replace('.', '-')}b", f"{size}b")
    return "".join(f" {word}" for word in re.findall(rf"[^\W\d_]+|{_DECIMAL_SIZE}|\d+", text)) + " "


def terms(query: str) -> list[str]:
    typed = _tidied(query).split()
    return [term for term in typed if term not in FILLER_WORDS] or typed


def search(query: str, texts: set[str]) -> set[str]:
    """Those of `texts`, which come from `words`, that match every term."""
    found = set(texts)
    for term in terms(query):
        found &= _term_hits(term, texts)
    return found


def _term_hits(term: str, texts: set[str]) -> set[str]:
    if term in SYNONYMS:
        return _exact_hits(term, texts) | _exact_hits(SYNONYMS[term], texts)
    found, parts = _exact_hits(term, texts), _JOINT.split(term)
    if not found and len(parts) > 1:
        found = texts.intersection(*(_term_hits(part, texts) for part in parts))
    if found or _SIZE_OR_COUNT.fullmatch(term):
        return found
    typed = words(term).split()
    return {text for text in texts if _loosely(typed, text.split())}


def _exact_hits(typed: str, texts: set[str]) -> set[str]:
    needle = words(typed)
    if not re.search(r"\d( [bx])? $", needle):  # a number, a size or a count must be whole; a word may be only begun
        needle = needle.rstrip()
    return {text for text in texts if needle in text}


def _loosely(parts: list[str], known: list[str]) -> bool:
    """Whether, from the start of some word, the text reads like the parts run together or with a typo in each."""
    joined = "".join(parts).replace(".", "")
    for start in range(len(known)):
        rest = known[start:]
        if "".join(rest).replace(".", "").startswith(joined):
            return True
        if len(rest) >= len(parts) and all(map(_close, parts, rest)):
            return True
    return False


def _close(typed: str, word: str) -> bool:
    """Whether they are one typo apart. In three letters, another letter makes another word, as in `gtx` and `rtx`."""
    if typed == word:
        return True
    if len(typed) < 3 or typed[0].isdigit():
        return False
    is_long = len(typed) > 3
    while typed and word and typed[0] == word[0]:
        typed, word = typed[1:], word[1:]
    replaced = typed[1:] == word[1:]
    added = typed[1:] == word
    left_out = typed == word[1:]
    swapped = typed[:2] == word[1:2] + word[:1] and typed[2:] == word[2:]
    return left_out or swapped or (is_long and (replaced or added))
