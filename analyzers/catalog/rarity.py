"""Estimates how rare a text is in the log of a healthy program."""

import re
from functools import lru_cache

#: A text of this rarity is as good to search for as any.
RARE = 18

_END, _WORD_START = 8, 4  # Bytes
_TWO_WORDS = re.compile(r"[a-z]{2}[^a-z]+[a-z]{2}")
_TOKEN = re.compile(r"[a-z]+|[0-9]+|[^ ]")
_EVERYDAY_WORDS = """
    a address agent an and api apiserver app apps at attempt authentication be by cache call cattle certificate check
    client cluster code com config configmap configmaps connect connected connection container containerd containers
    controller create created daemonset data default delete deployment deployments desc detected docker endpoint err
    error event extension fail failed false file finalizer finalizers for found from get go has health healthz host
    http https id image in info interface io ip iptables is k key kind kube kubelet kubernetes lease level lib
    liveness local localhost log longhorn manager message metadata metrics msg name namespace namespaces network no
    node nodes object of on open path plugin pod pods port post probe proxier proxy rancher read readiness ready
    reason reflector request required resource response rook run runtime s secret secrets server service
    serviceaccount services set src start started starting startup state statefulset statefulsets status sync system
    tcp time timeout true type udp unknown update url user v value var version volume wait waiting warn warning watch
    with write
"""
_EVERYDAY = frozenset(_EVERYDAY_WORDS.split())
_FILLERS = frozenset({"not", "the", "to"})
# These tokens are short, but programs seldom write them unless something went wrong.
_SHORT_BUT_RARE = frozenset({"401", "403", "404", "2379", "6443", "denied", "eof", "refused", "such", "timed"})


@lru_cache(maxsize=4096)
def rarity(text: str) -> int:
    """A Go program puts a source file's name on every line, so `.go:` adds nothing."""
    return sum(map(_weight, _TOKEN.findall(text.lower().replace(".go:", ""))))


def with_rare_end(text: str) -> str:
    """The start of a text that is about as rare as all of it, and has the most unusual end.

    hyperscan filters by a literal's last eight bytes, and compares the whole literal wherever it finds those.
    """
    if not text.isascii():
        return text
    lower = text.lower()
    unusual = _TOKEN.sub(lambda token: "x" * len(token[0]) if _is_unusual(token[0]) else " " * len(token[0]), lower)
    enough, so_far, shortest = min(rarity(text), RARE), 0, len(text)
    for token in _TOKEN.finditer(lower):
        if (so_far := so_far + _weight(token[0])) >= enough:
            shortest = min(token.end(), token.start() + _WORD_START)
            break

    def merit(end: int) -> tuple[bool, int, int]:
        return bool(_TWO_WORDS.search(lower, end - _END, end)), unusual.count("x", end - _END, end), end

    return text[: max(range(max(shortest, _END), len(text) + 1), key=merit, default=len(text))]


def _is_unusual(token: str) -> bool:
    return token.isalpha() and token not in _EVERYDAY and token not in _FILLERS


def _weight(token: str) -> int:
    if token in _SHORT_BUT_RARE:
        return RARE // 2
    if token in _FILLERS:
        return 1
    if token in _EVERYDAY:
        return min(len(token), 2)
    return len(token) if token.isalpha() else 1
