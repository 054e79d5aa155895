"""Decides from a setting's name and its value whether the value is a secret."""

import re
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from bundle.redact.patterns import LazyPattern


class ValueType(Enum):
    """What a setting with a given name usually holds. The type decides which values count as secrets."""

    PASSWORD = auto()  # Any text that a person could type is a secret.
    TOKEN = auto()  # Any value is a secret, except a small number or an address.
    SECRET_OR_NAME = auto()  # The value is a secret, or the name of a Secret.
    TYPED = auto()  # The value is a secret unless it is a word, a name or a number.
    GENERATED = auto()  # The value is often harmless. Only a generated string is a secret.
    BASE64 = auto()  # The value is nearly always harmless, and so is a digest. Only base64 is a secret.


class ExpectedSecret(NamedTuple):
    """What a setting's name tells about its value. `kind` is the label under which a masked value is counted."""

    kind: str
    value_type: ValueType


def _word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# These words can follow the key word of a name without changing its meaning, as BASE does in SECRET_KEY_BASE.
NEUTRAL_SUFFIXES = "data base base64 b64 value string prod"
_ALL_NEUTRAL_SUFFIXES = _word_set(
    NEUTRAL_SUFFIXES + " production staging dev test old new plain confirm confirmation admin root encoded"
)
_SECRET_KEYS = (
    "api access secret private priv encryption encrypt signing master license licence account shared auth app "
    "client session certificate unseal recovery hmac jwt subscription routing integration admin crypto cipher aes"
)
KEY_QUALIFIERS = _word_set(_SECRET_KEYS) - {"routing"}
_PUBLIC_KEYS = _word_set("public pub host cache idempotency partition topology label object lock sort primary gpg site")
_LITERAL_SECRETS = _word_set("client jwt app api session cookie signing shared hmac consumer access key totp radius")
_SECRET_REFERENCES = _word_set(
    "existing tls ssl pull cert certs certificate ca password credential credentials creds config kubeconfig "
    "registry target source from service account serving backup ref default"
)
_PAGING_WORDS = _word_set("next page continue continuation pagination cancel cancellation idempotency sync resume")
_HARMLESS_FIRST = _word_set("checksum use has is no allow require enable disable show ask skip automount mount")
#: "Password" in other languages, spelled in ASCII.
NON_ENGLISH_PASSWORD_WORDS = (
    *("passwort", "kennwort", "senha", "contrasena", "contrasenya", "motdepasse", "wachtwoord", "haslo", "heslo"),
    *("parola", "sifre", "losenord", "passord", "salasana", "jelszo", "adgangskode", "matkhau", "katasandi"),
)
NON_ASCII_PASSWORD_WORDS = (
    *("密码", "密碼", "口令", "パスワード", "비밀번호"),
    *("пароль", "contraseña", "mot de passe", "hasło", "şifre", "lösenord"),
)
#: The words for a password, a key, a token and a credential.
NON_ASCII_SECRET_NAMES = (
    *NON_ASCII_PASSWORD_WORDS,
    *("密钥", "秘钥", "密鑰", "金鑰", "私钥", "令牌", "權杖", "凭证"),
    *("秘密鍵", "トークン", "暗証番号", "암호", "토큰", "비밀키", "токен", "mật khẩu", "jelszó"),
)
_PASSWORDS = ("password", "passwd", "passphrase", "passcode", "pswd", *NON_ENGLISH_PASSWORD_WORDS)
_SHORT_FOR_PASSWORD = _word_set("pass pw psw psk rootpw bindpw dbpass requirepass authtok keypass masterauth mima mdp")
# After the key word, these words mean that the setting only describes the secret, as FILE does in PASSWORD_FILE.
_ATTRIBUTE_WORDS = _word_set(
    "file filename path dir name names namespace ref refs url uri endpoint id uid arn type policy policies length len "
    "size min max regex pattern format encryption algorithm alg method mode ttl expiry expiration expires age at time "
    "timestamp timeout interval version label labels selector env var field header checksum sha digest accessor "
    "audience issuer scope command cmd query prefix provider backend store manager engine class username reason "
    "error stdin complexity"
)
_WORDS = LazyPattern(rb"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def words_of(name: bytes) -> list[str]:
    return [word.decode().lower() for word in _WORDS.re.findall(name)]


@lru_cache(maxsize=8192)
def expected_secret(name: bytes) -> ExpectedSecret | None:
    """Returns the secret that a setting called `name` may hold, or None if the name suggests no secret."""
    if not name.isascii() and name.decode(errors="replace").lower().endswith(NON_ASCII_SECRET_NAMES):
        return ExpectedSecret("password", ValueType.PASSWORD)
    words = words_of(name)
    if words[-3:] == ["mot", "de", "passe"]:
        words[-3:] = ["motdepasse"]
    while len(words) > 1 and words[-1] in _ALL_NEUTRAL_SUFFIXES:
        words.pop()
    if not words or (len(words) > 1 and words[0] in _HARMLESS_FIRST):
        return None
    if words[-3:] == ["initial", "cluster", "token"]:  # etcd's name for a cluster
        return None
    last, before = words[-1], words[-2] if len(words) > 1 else ""
    for ending, decide in (("secret", _classify_secret), ("token", _classify_token), ("key", _classify_key)):
        if last.endswith(ending):
            return decide(last.removesuffix(ending) or before, name.isupper())
    return _classify_other(last, before, name.isupper()) or _classify_qualified(words, name.isupper())


def _classify_qualified(words: list[str], is_env_var: bool) -> ExpectedSecret | None:
    """Handles a name that has more words after the key word, such as DB_PASSWORD_REPLICA."""
    for index, word in enumerate(words):
        if not (_ATTRIBUTE_WORDS.isdisjoint(words[index:]) and _PAGING_WORDS.isdisjoint(words[:index])):
            continue
        if word in _PASSWORDS:
            return ExpectedSecret("password", ValueType.TOKEN if is_env_var else ValueType.TYPED)
        if word in ("token", "secret") or (word == "key" and index and words[index - 1] in KEY_QUALIFIERS):
            return ExpectedSecret(word, ValueType.TYPED if is_env_var else ValueType.GENERATED)
        if is_env_var and index and word in ("pass", "pwd"):
            return ExpectedSecret("password", ValueType.TYPED)
    return None


def _classify_secret(before: str, is_env_var: bool) -> ExpectedSecret:
    if before in _SECRET_REFERENCES:
        return ExpectedSecret("secret", ValueType.GENERATED)
    if before in _LITERAL_SECRETS or is_env_var:
        return ExpectedSecret("secret", ValueType.TOKEN)
    return ExpectedSecret("secret", ValueType.SECRET_OR_NAME)


def _classify_token(before: str, is_env_var: bool) -> ExpectedSecret | None:
    return None if before in _PAGING_WORDS else ExpectedSecret("token", ValueType.TOKEN)


def _classify_key(before: str, is_env_var: bool) -> ExpectedSecret | None:
    if before in _PUBLIC_KEYS:
        return None
    if before in ("secret", "private", "client", "certificate", "session") and not is_env_var:
        # Charts and operators also use these settings for the name of an entry in a Secret.
        return ExpectedSecret("key", ValueType.TOKEN if before == "secret" else ValueType.SECRET_OR_NAME)
    if before in KEY_QUALIFIERS:
        return ExpectedSecret("key", ValueType.TOKEN)
    return ExpectedSecret("key", ValueType.GENERATED if before else ValueType.BASE64)


def _classify_other(last: str, before: str, is_env_var: bool) -> ExpectedSecret | None:
    if last.endswith((*_PASSWORDS, "passwords", "pwd")) and last != "nopasswd":
        return ExpectedSecret("password", ValueType.PASSWORD)
    if (before, last) in (("password", "hash"), ("erlang", "cookie")):
        return ExpectedSecret("password", ValueType.PASSWORD)
    if last == "pass" and not before:  # "pass" can also be the result of a test, or the number of a round.
        return ExpectedSecret("password", ValueType.SECRET_OR_NAME if is_env_var else ValueType.TOKEN)
    if last in _SHORT_FOR_PASSWORD or last.endswith("storepass"):
        return (
            None if before in ("proxy", "fastcgi", "uwsgi", "grpc") else ExpectedSecret("password", ValueType.PASSWORD)
        )
    if (before, last) == ("secret", "id"):  # Vault's AppRole password, or a secret's name in a cloud
        return ExpectedSecret("secret", ValueType.SECRET_OR_NAME)
    if last in ("dockerconfigjson", "dockercfg"):
        return ExpectedSecret("registry-auth", ValueType.TOKEN)
    if last in ("auth", "authorization", "credential", "credentials", "creds", "cookie", "salt", "sig", "signature"):
        return ExpectedSecret("credential", ValueType.TYPED if is_env_var and before else ValueType.GENERATED)
    return None


_NOT_A_SECRET = LazyPattern(
    rb"(?i)(?:true|false|yes|no|on|off|null|nil|none|undefined|unset|empty|enabled|disabled|required|optional|latest"
    rb"|n/a|[01]|[\W_]{0,2}|\*+|x{3,}|\.{3,}|%[svqd]|\d+ bytes|<[^<>]*>"
    rb"|\W*(?:redacted|hidden|masked|omitted|filtered)\W*"
    rb"|data\+omitted|\$\(.*|\$\{[^}]*\}?|\{\{.*|\$(?-i:[A-Z_][A-Z0-9_]*|[a-z_]*(?:pass|token|secret|key)[a-z_]*|\d)"
    rb"|[\w.-]+\.(?:key|pem|crt|json|ya?ml|txt|conf)|&?(?-i:(?:\w+\.)?[A-Z][A-Za-z]+)\{.*|\(\*\w+\.\w+\).*|map\[.*)"
)
_PATH = LazyPattern(rb"(?:file://|~|\.{1,2}|\$\w+|\$\{\w+\})?/[\w.@/-]*")
_ADDRESS = LazyPattern(rb"[a-z][a-z0-9+]*://.*|arn:.*|\d{1,5}(?:\.\d+)?(?:ms|s|m|h)?")
_OBJECT_NAME = LazyPattern(rb"[A-Za-z]+|[a-z0-9]+(?:[-./_]+[a-z0-9]+)+")
_ENTRY_NAME = LazyPattern(
    rb"(?i)(?:[a-z]+(?:[-_]|(?-i:(?=[PT]))))?(?:password|token)|(?:aws_)?(?:secret[-_]?|api[-_]?|access[-_]?)+key(?:_id)?"
)
_TYPED = LazyPattern(rb"(?!\d{4}-\d\d-|[A-Z_]+$|[A-Za-z]+[.,]$)(?=.*[A-Za-z]{2})\S{6,}")
_UID = LazyPattern(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_HEADER_VALUE = LazyPattern(rb"(?i)(?:bearer|basic|token) [\w+/=.~-]+")
_HEX = LazyPattern(rb"[0-9a-fA-F]{20,}")
_GENERATED = LazyPattern(rb"[\w+/=.~:%-]{12,}")
_CHARACTER_CLASSES = bytes.maketrans(
    b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", b"a" * 26 + b"A" * 26 + b"0" * 10
)


def is_secret(value_type: ValueType, value: bytes) -> bool:
    """Whether `value` is itself a secret, rather than a switch, a path, a reference or a name."""
    sample = value[:400]
    if _NOT_A_SECRET.re.fullmatch(sample) or (_PATH.re.fullmatch(sample) and not looks_generated(sample)):
        return False
    if value_type is ValueType.PASSWORD:
        return True
    if _ADDRESS.re.fullmatch(sample):
        return False
    if value_type is ValueType.TOKEN:
        return not _ENTRY_NAME.re.fullmatch(sample)
    if value_type is ValueType.SECRET_OR_NAME:
        return not _OBJECT_NAME.re.fullmatch(sample) or looks_generated(sample) or bool(_UID.re.fullmatch(sample))
    if value_type is ValueType.TYPED:
        return bool(_TYPED.re.fullmatch(sample) and not _OBJECT_NAME.re.fullmatch(sample)) or looks_generated(sample)
    if value_type is ValueType.BASE64:
        return len(sample) >= 20 and sample != sample.lower() and looks_generated(sample)
    return looks_generated(sample) or bool(_HEADER_VALUE.re.fullmatch(sample))


def looks_generated(value: bytes) -> bool:
    """Whether a program made this string at random, or encoded it, rather than a person naming something."""
    if not _GENERATED.re.fullmatch(value):
        return False
    if _HEX.re.fullmatch(value) or (value.endswith(b"=") and len(value) % 4 == 0):
        return True
    classes = value.translate(_CHARACTER_CLASSES)
    if b"A" not in classes or b"a" not in classes:
        # Generated names (web-7d4b9c8f6d-x2x9k) mix letters and digits too, but only in short parts.
        classes = max(re.split(rb"[^aA0]", classes), key=len)
        return len(classes) >= 16 and classes.count(b"0a") + classes.count(b"0A") >= 2
    changes = sum(a != b and b in b"A0" and a in b"aA0" for a, b in pairwise(classes))
    return changes * 5 >= len(classes) and b"aaaaaaaa" not in classes[:24] and classes.count(b"-") * 8 < len(classes)
