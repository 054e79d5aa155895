"""The kinds of error that any product can report. The rule `errors/<kind>` explains each kind and gives its remedy.

The words come from errno, Winsock, Go's net, x509 and os, OpenSSL, curl, gRPC and HTTP codes, the API server's reasons,
and the common exceptions of Java, Python, Node.js and .NET.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from analyzers.catalog.translations import TRANSLATIONS


class Detail(IntEnum):
    """How much a kind of error reveals about its cause. If a message fits two kinds, the higher value wins."""

    NOTHING = 0  # Something else failed: "exit status 1".
    LITTLE = 1  # Common words that any layer may use: "invalid".
    WHERE = 2  # A call failed, so the cause is in the server or on the path to it.
    WHY = 3
    EXACTLY = 4  # Its phrases contain those of a more general kind, so this kind must win.


class ErrorKind(NamedTuple):
    name: str
    detail: Detail
    #: Plain phrases in lower case, separated by `|`. They mark a line as an error even in a large log.
    phrases: str = ""
    #: A regular expression in lower case. It only classifies a line that is already known to be an error.
    pattern: str = ""
    #: The error is the outcome of a call to another program.
    call: bool = False


_HTTP = r"(?:(?:status|code|error|http|returned|response|got|received)\W{1,4}|: (?=\d{3}\W*$))"
_LOOKUP = r"lookup \S+(?: on \S+)?: "
KINDS = (
    ErrorKind(
        "dns-unanswered",
        Detail.EXACTLY,
        "temporary failure in name resolution|server misbehaving|eai_again|resolving timed out"
        "|no servers could be reached",
        rf"{_LOOKUP}(?:(?:read|write|dial) (?:udp|tcp)|i/o timeout|try again)|timeout while contacting dns"
        r"|could not be resolved \((?:110|2):|while resolving, resolver",
        call=True,
    ),
    ErrorKind(
        "name-not-resolved",
        Detail.WHY,
        "no such host|name or service not known|unknownhostexception|enotfound|could not resolve host"
        "|could not translate host name|name does not resolve|no address associated with hostname|host not found",
        r"nxdomain|bad address '|dns resolution failed|nodename nor servname|(?:to|not|can't) resolve\b(?! ref| dep)"
        r"|could not be resolved|gaierror|unknown (?:mysql server )?host\b|unresolvedaddress",
        call=True,
    ),
    ErrorKind(
        "refused",
        Detail.WHERE,
        "connection refused|econnrefused|actively refused|couldn't connect to server",
        r"connectionrefused|was refused|failed to connect to|(?:could not|cannot|can't|unable to) connect"
        r"|communications link failure|connection.{0,60}could not be established|can not connect",
        call=True,
    ),
    ErrorKind(
        "timed-out",
        Detail.WHERE,
        "i/o timeout|connection timed out|etimedout|connect timed out|read timed out|operation timed out"
        "|unabletoconnect on|client.timeout exceeded|tls handshake timeout|sockettimeoutexception",
        r"(?:connect|read|request|connection|gateway|socket) ?time-?out(?:error|exception)?\b(?! ?(?:is|of|[=:] ?\d))"
        r"|timeout expired|(?:request|upstream|call) timed out|timed out after|timeout was reached"
        r"|https?://\S+ .{0,40}timed out|https?://\S+ context deadline exceeded|did not properly respond"
        r"|unabletoconnect|statement timeout",
        call=True,
    ),
    ErrorKind(
        "no-route", Detail.WHY, "no route to host|ehostunreach|host is unreachable|host is down", "noroutetohost", True
    ),
    ErrorKind("network-unreachable", Detail.WHY, "network is unreachable|enetunreach|unreachable network", call=True),
    ErrorKind(
        "reset",
        Detail.WHERE,
        "connection reset|econnreset|forcibly closed|empty reply from server|socket hang up",
        r"broken pipe|https?://\S+ (?:unexpected )?eof|closed (?:the )?connection|connection (?:was )?closed"
        r"|remotedisconnected|connection (?:lost|aborted)|server has gone away",
        call=True,
    ),
    ErrorKind(
        "server-error",
        Detail.WHERE,
        "internal server error|bad gateway|service unavailable|no healthy upstream|returned error: 5"
        '|1.1" 50|1.0" 50|2.0" 50',
        r"(?:status|code|http|returned|response|error)\W{1,4}5(?:0[0-4])\b|\b(?:get|post|put) \S+ (?:\W+ )?50[0-4]\b"
        r"|code = unavailable|serviceunavailable|currently unable to handle|no (?:live upstreams|endpoints available)"
        r"|no (?:servers|instances) available",
        call=True,
    ),
    ErrorKind(
        "certificate-expired",
        Detail.EXACTLY,
        "certificate has expired|certificate expired|certificate is not yet valid|cert_has_expired",
        r"certificate(?:expired|notyetvalid)exception|x509: certificate has exp|expired certificate",
        call=True,
    ),
    ErrorKind(
        "certificate-name",
        Detail.EXACTLY,
        "certificate is valid for|no alternative certificate subject name|hostname mismatch",
        r"contain any ip sans|subject alternative (?:dns )?names?|altname_invalid|does not match (?:target )?host ?name"
        r"|certificate is not valid for any",
        call=True,
    ),
    ErrorKind(
        "certificate-untrusted",
        Detail.WHY,
        "unknown authority|unable to get local issuer|certificate verify failed|pkix path|self-signed certificate in"
        "|ssl certificate problem",
        r"self.signed certificate(?:$|\)| \()|unable to verify the first|unknown (?:ca\b|certificate)|bad certificate"
        r"|valid certification path|untrustedroot|unknownissuer",
        call=True,
    ),
    ErrorKind(
        "protocol-mismatch",
        Detail.WHY,
        "http response to https client|wrong version number|does not look like a tls handshake",
        r"http request (?:was sent )?to (?:an )?https|handshake.failure|protocol version not|no cipher suite"
        r"|malformed http response|not an ssl/tls record|unsupported (?:ssl )?protocol",
        call=True,
    ),
    ErrorKind(
        "not-authenticated",
        Detail.WHY,
        "authentication failed|401 unauthorized|access denied for user|wrongpass|noauth |invalid credentials",
        r"unauthori[sz]ed|unauthenticated|authentication (?:required|failure|error)|(?:status|code|error"
        r"|http)\W{1,4}401\b"
        r"|(?:invalid|incorrect|wrong|bad|expired) (?:\w+ )?(?:password|credentials?|token|api.?key|access.?key"
        r"|client)\b"
        r"|login failed|permission denied \((?:publickey|password)|unable to authenticate|token (?:has |is )?expired"
        r"|invalidaccesskey|signaturedoesnotmatch|invalid_(?:client|grant)|no (?:valid )?credential",
        call=True,
    ),
    ErrorKind(
        "forbidden",
        Detail.WHY,
        "403 forbidden|is forbidden: user",
        rf"forbidden|access ?denied|not authorized|code = permissiondenied|{_HTTP}403\b"
        r"|insufficient (?:privilege|permission|scope)|permission denied for|authorizationfailed"
        r"|does not have (?:\w+ )?(?:permission|authorization)",
        call=True,
    ),
    ErrorKind(
        "limit-reached",
        Detail.WHY,
        "too many requests|too many connections|too many clients|max number of clients|remaining connection slots",
        r"(?:quota|limit)\W?(?:\w+ )?(?:exceeded|reached)|exceed(?:s|ed) (?:\w+ ){0,3}(?:quota|limit)"
        r"|rate.?limit(?!er wait)"
        rf"|resource.?exhausted|{_HTTP}429\b|pool (?:is )?(?:exhausted|full)|throttling(?:exc|:)|rate exceeded"
        r"|maximum number of|no (?:available|free) \w+|insufficient \w*capacity",
        call=True,
    ),
    ErrorKind(
        "too-large",
        Detail.WHY,
        "entity too large|larger than max",
        rf"too (?:large|long|big)\b(?<!took too long)|{_HTTP}413\b",
        call=True,
    ),
    ErrorKind(
        "no-space",
        Detail.WHY,
        "no space left on device|enospc|disk quota exceeded",
        r"disk (?:is )?full"
        r"|not enough (?:disk |free )?space|insufficient (?:disk|storage)",
    ),
    ErrorKind(
        "read-only",
        Detail.WHY,
        "read-only file system|erofs",
        r"read.?only (?:replica|transaction|mode|database)"
        r"|--read-only option",
    ),
    ErrorKind(
        "permission-denied",
        Detail.WHY,
        "permission denied|eacces|access is denied",
        r"permissionerror|accessdeniedexception: /|(?:is )?not (?:writable|writeable|readable)|unauthorizedaccess",
    ),
    ErrorKind(
        "wrong-owner", Detail.EXACTLY, "", r"(?:dubious|wrong|bad|invalid) owner|must be owned by|is not owned by"
    ),
    ErrorKind("not-permitted", Detail.WHY, "operation not permitted|eperm:", r"must be (?:run as )?root|requires root"),
    ErrorKind("stale-mount", Detail.EXACTLY, "transport endpoint is not connected|stale file handle|stale nfs file"),
    ErrorKind("io-error", Detail.WHY, "input/output error", r"\beio\b|i/o error(?! on \w+ request)"),
    ErrorKind(
        "out-of-memory",
        Detail.WHY,
        "cannot allocate memory|outofmemoryerror|out of memory",
        r"insufficient memory|enomem|memoryerror|bad_alloc|not enough memory|oom command not allowed",
    ),
    ErrorKind("too-many-files", Detail.WHY, "too many open files|emfile"),
    ErrorKind(
        "address-in-use",
        Detail.EXACTLY,
        "address already in use|eaddrinuse|only one usage of each socket",
        r"port \S* ?(?:is )?(?:already )?(?:in use|allocated)|address in use",
    ),
    ErrorKind(
        "address-unavailable",
        Detail.WHY,
        "cannot assign requested address|eaddrnotavail",
        r"address family not supported|address not available",
    ),
    ErrorKind(
        "locked",
        Detail.WHY,
        "device or resource busy|text file busy|database is locked",
        r"(?:get|acquire|obtain|take)\b.{0,30}\block|unable to lock|lock (?:wait )?timeout|(?:is|already) locked"
        r"|(?:held|used|locked|in use) by (?:another|other|process)|deadlock detected|already (?:in use|running)"
        r"|(?:attached|mounted|bound) (?:to|on|by) (?:another|a different|different)|is busy|in progress$",
    ),
    ErrorKind("wrong-architecture", Detail.WHY, "exec format error|illegal instruction"),
    ErrorKind(
        "command-missing",
        Detail.EXACTLY,
        "command not found|executable file not found",
        r"exit(?:ed with)? (?:status|code):? 127\b|"
        r"\bsh: (?:\d+: )?\S+: not found|is not recognized as|(?:not found|could not be found) in (?:system )?\W?path",
    ),
    ErrorKind(
        "module-missing",
        Detail.EXACTLY,
        "cannot open shared object file",
        r"no module named|cannot find (?:module|package)|classnotfound|noclassdeffound|cannot import name"
        r"|module \S+ not found|undefined symbol|unsatisfiedlink|cannot load such file",
    ),
    ErrorKind(
        "file-missing",
        Detail.WHY,
        "no such file or directory|enoent|cannot find the path specified|cannot find the file specified",
        r"filenotfound|/\S+ (?:is missing|does not exist)|nosuchfile|(?:file|directory"
        r"|path) (?:\S+ )?(?:does not exist|not found)|(?:is|not) a directory",
    ),
    ErrorKind(
        "corrupt",
        Detail.WHY,
        "",
        r"corrupt|(?:checksum|crc|digest|hash|sha256)\w* (?:\w+ )?(?:mismatch|fail|error)"
        r"|bad magic|invalid (?:checksum|magic|tar header)|disk image is malformed|structure needs cleaning",
    ),
    ErrorKind(
        "version-mismatch",
        Detail.WHY,
        "",
        r"incompatible|version.{0,40}(?:mismatch|too (?:old|new|low)|not supported|is required|unsupported)"
        r"|unsupported.{0,30}version|(?:requires|minimum).{0,30}version|no matches for kind|nosuchmethod"
        r"|unknown service \S+|code = unimplemented|no longer supported|glibc_\S+ not found|cannot be downgraded"
        r"|valid for cluster|the server could not find the requested resource",
    ),
    ErrorKind(
        "unknown-option",
        Detail.WHY,
        "",
        r"(?:unknown|unrecognized|unexpected|invalid|no such) (?:shorthand )?(?:flag|option|field|directive|command"
        r"|setting|parameter|keyword|property)|flag provided but not defined|not found in type",
    ),
    ErrorKind(
        "malformed",
        Detail.WHY,
        "",
        r"(?:un)?marshal|malformed|syntax ?error|(?:pars|decod)(?:e|ing) ?(?:error|exception)|illegal base64"
        r"|(?:to|not|cannot|error|n't) (?:pars|decod)(?:e|ing)|invalid (?:character|syntax|json|yaml|format)"
        r"|unexpected (?:token|end of|character)|yaml: line|error converting|numberformat|invalid literal",
    ),
    ErrorKind(
        "setting-missing",
        Detail.WHY,
        "",
        r"(?:is|are|was) (?:required|not set|not defined|not specified|not provided|not configured|empty|missing)"
        r"|must (?:be (?:set|specified|provided|defined)|not be empty|specify|provide)|(?:cannot|can't) be empty"
        r"|(?:missing|empty) (?:required|mandatory|name|value|key|config|param|field|env)|required value"
        r"|undefined ?variable|is undefined|object' has no attribute"
        r"|keyerror|unbound variable|could not resolve placeholder|no \w+ (?:\w+ )?(?:specified|provided|configured)",
    ),
    ErrorKind(
        "wrong-type",
        Detail.WHY,
        "",
        r"can't (?:iterate over|evaluate field)|wrong type|nil pointer evaluating|expected \w+(?:,| but) got"
        r"|must be of type|invalid type|cannot (?:convert|be cast)|is not iterable",
    ),
    ErrorKind(
        "defect",
        Detail.WHY,
        "",
        r"nil pointer dereference|nullpointerexception|nullreferenceexception|(?:index|bounds) out of range"
        r"|indexoutofbounds|segmentation (?:fault|violation)|assertion ?(?:error|failed)|attributeerror|typeerror"
        r"|concurrent map|stack ?overflow|panicked at|interface conversion|divi\w+ by zero|entry in nil map",
    ),
    ErrorKind("already-exists", Detail.LITTLE, "", r"already ?exists|file exists|eexist|duplicate"),
    ErrorKind(
        "not-found",
        Detail.LITTLE,
        "returned error: 404",
        r"not ?found|(?:does not|doesn't) exist|no such \w+|(?:not|n't|unable to|failed to) (?:find|locate)"
        rf"|{_HTTP}404\b|no \w+ (?:\w+ )?(?:found|matching)|nosuch\w+|unknown database"
        r"|\bmissing\b|not be found",
        call=True,
    ),
    ErrorKind(
        "unsupported", Detail.LITTLE, "", r"not supported|unsupported|not implemented|does not support|not enabled"
    ),
    ErrorKind(
        "invalid-value",
        Detail.LITTLE,
        "",
        r"\binvalid|illegal ?argument|valueerror|not (?:a )?valid|must (?:be|match|have)|bad request|out of range"
        rf"|{_HTTP}4(?:00|22)\b"
        r"|validation (?:failed|error)|not allowed|(?:does not|doesn't) match|mismatch",
    ),
    ErrorKind(
        "no-reason",
        Detail.NOTHING,
        "",
        r"^\+ exit \d|exit(?:ed)?(?: with)?\W{1,3}(?:status|code)|non-zero (?:return|exit)|timed out|deadline ?exceeded"
        r"|time-?out (?:waiting|while|exceeded)|signal: \w+|back-?off|not (?:yet )?ready|retries|giving up"
        r"|would exceed context|complete status|allot+ed time|(?:failed to|did not|never) (?:become|became|appear"
        r"|come up"
        r"|go into|reach)|auto-restart|waiting for"
        r"|unknown error|\beof$|unhealthy",
    ),
)

NO_REASON = KINDS[-1]
#: An error whose words fit no kind.
OTHER = ErrorKind("other", Detail.LITTLE)


def phrases_of(kind: ErrorKind) -> Iterator[str]:
    yield from filter(None, kind.phrases.split("|"))
    yield from TRANSLATIONS.get(kind.name, ())
