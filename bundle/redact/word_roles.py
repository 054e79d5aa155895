"""Decides from the text before a word whether the word is a name, an id, or a value of unknown use."""

from enum import IntEnum
from functools import lru_cache

from bundle.redact.patterns import LazyPattern
from bundle.redact.secret_names import expected_secret, words_of
from bundle.redact.word_appearance import Appearance


class Role(IntEnum):
    """How a word is used. A word is kept if its `Appearance` is not higher than the value of its role."""

    VALUE = Appearance.PLAIN
    WORD = Appearance.UNKNOWN  # part of a sentence, a setting's name, or a value whose setting suggests a word
    NAME = Appearance.TYPED  # the name of a host, a user or a database
    PLACE = Appearance.ID  # a file's path, or a field that Kubernetes defines
    ID = Appearance.RANDOM  # an id, a digest, or a public value such as a certificate


def _word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_ID_WORDS = _word_set(
    "id ids uid uids uuid guid ulid fsid wwn wwid iqn nqn revision revisions rev commit sha checksum checksums digest "
    "digests hash hashes etag fingerprint thumbprint thumbprints serial version tag tags ref branch image images "
    "handle identity arn continue trace traceid traceparent span spanid requestid containerid clusterid clientid "
    "tenantid tenant subscription subscriptions accessor kid integrity pubkey public cabundle cacert cert certs "
    "certificate certificates crt csr ca"
)
_NAME_WORDS = _word_set(
    "name names namespace namespaces ns host hosts hostname hostnames server servers service services svc addr address "
    "addresses endpoint endpoints domain domains node nodes pod container cluster db dbname database databases schema "
    "table index keyspace collection user users username owner group groups role roles account topic topics queue "
    "channel exchange vhost bucket region zone class type kind driver provider provisioner plugin plugins mode level "
    "format profile profiles env environment app application component project org organization team realm repo "
    "repository chart release label labels selector job instance target upstream backend interface device pool volume "
    "claim path paths dir directory file filename folder prefix suffix program module package strategy policy method "
    "protocol scheme engine storage issuer audience scope scopes title description reason phase state status timezone "
    "tz locale lang language model metric field resource resources receiver from to by import alert record"
)
_SECRET_HASHES = _word_set("api password passwd pass pw secret token auth session licence license")
_NAME = rb"[A-Za-z_][\w./-]{0,100}"
_ASSIGNED = LazyPattern(
    rb"""(?:(?<![\w./-])-{0,2}(%s)[\\"']* *[:=]>?|(?<![^\s"'])--?(%s)[\\"',]*+\s|<(%s)>)"""
    rb"""[\s\\"'\[]*+(?:[\w.:/@*-]*+[\\"']*+, ?[\\"']*+)*+[\w./+-]*$""" % (_NAME, _NAME, _NAME)
)
_NAME_OF_VALUE = LazyPattern(rb"""(?is).*name[\\"']*[:=>] ?[\\"']*(%s)""" % _NAME)
_LIST_HEAD = LazyPattern(rb"(%s):[ \t]*\r?\n(?:[ \t]*- [^\n:]*\n)*[ \t]*- [\"']?$" % _NAME)
_WORD_BEFORE = LazyPattern(rb"""(?<![\w.-])([A-Za-z][\w.-]*)(?:[ \t]+[\\"'(\[]*|/)$""")
_PUBLIC = LazyPattern(
    rb"(?:(?:ssh-(?:rsa|ed25519|dss)|nistp\d+) +|\b(?i:sha(?:1|256|384|512)|md5|h1|id)[:=-]|\bcali[:-][\w-]*)$"
)
_PUBLIC_START = LazyPattern(rb"MII[A-Z]|AAAA[BCE][23]|cali[\w-]|age1|sha(?:256|384|512)-")
_PUBLIC_BLOCK = LazyPattern(
    rb"-----BEGIN (CERTIFICATE(?: REQUEST)?|(?:RSA |PGP )?PUBLIC KEY(?: BLOCK)?|X509 CRL)-----"
    rb"(?:[^-]{1,8192}+|-(?!----)){1,400}+-----END \1"
)
_PUBLIC_BLOCK_IN_BASE64 = LazyPattern(rb"LS0tLS1CRUdJTiB(?:DRVJU|QVUJM)[A-Za-z0-9+/]*+")
_LOOK_BACK = 200


@lru_cache(maxsize=8192)
def role_for_key(key: bytes) -> Role:
    """The role of a value whose setting is called `key`."""
    words = words_of(key)
    while len(words) > 1 and words[-1] in ("data", "value", "list", "override", "pem", "base", "b"):
        words.pop()
    if not words:
        return Role.VALUE
    if words[-2:] in (["public", "key"], ["pub", "key"], ["ca", "bundle"], ["serial", "number"], ["host", "key"]):
        return Role.ID
    if words[0] == "checksum" or words[-3:] == ["initial", "cluster", "token"] or words[-2:] == ["authorized", "keys"]:
        return Role.ID
    if words[-3:] in (["access", "key", "id"], ["api", "key", "id"]):
        return Role.VALUE
    if words[-1] in _ID_WORDS:
        is_secret = words[-1] in ("id", "hash") and len(words) > 1 and words[-2] in _SECRET_HASHES
        return Role.VALUE if is_secret else Role.ID
    if expected_secret(key):
        return Role.VALUE
    if words[-1] in ("name", "path", "volume", "node", "pod", "claim", "device", "bucket", "namespace", "cluster"):
        return Role.PLACE
    if words[-1] in ("host", "hostname", "server", "user", "username", "database", "dbname", "group", "role"):
        return Role.NAME
    return Role.WORD if words[-1] in _NAME_WORDS else Role.VALUE


def key_before(data: bytes, start: int) -> bytes:
    """Returns the name of the setting, flag or list whose value starts at `start`.

    If there is no such name, returns the previous word, or nothing.
    """
    window = data[max(start - _LOOK_BACK, 0) : start]
    line = window[window.rfind(b"\n") + 1 :]
    if assigned := _ASSIGNED.re.search(line):
        key = assigned[assigned.lastindex or 0]
        if key.lower() == b"value" and (name := _NAME_OF_VALUE.re.match(window)):
            return name[1]
        return key
    before = _WORD_BEFORE.re.search(line) or (line.lstrip().startswith(b"-") and _LIST_HEAD.re.search(window))
    return before[1] if before else b""


def is_public(data: bytes, start: int) -> bool:
    """Whether the word at `start` is a certificate, a public key, a digest or a firewall chain."""
    return bool(_PUBLIC_START.re.match(data, start) or _PUBLIC.re.search(data, max(start - 24, 0), start))


def without_certificates(data: bytes) -> bytes:
    """Replaces PEM certificates and public keys with spaces. They look random, but they are not secret."""
    for block in (_PUBLIC_BLOCK, _PUBLIC_BLOCK_IN_BASE64):
        data = block.re.sub(lambda found: b" " * len(found[0]), data)
    return data
