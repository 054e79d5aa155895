"""Secrets that are identified by their own format, or by the fixed words around them."""

from typing import NamedTuple

from bundle.redact.patterns import LazyPattern
from bundle.redact.scanner import BlockScanner
from bundle.redact.secret_names import ValueType, is_secret


class Shape(NamedTuple):
    """One format of secret.

    `trigger` selects a line (hyperscan, ignoring case). The last group that `pattern` matches in that line is the
    secret.
    """

    kind: str
    trigger: bytes
    pattern: LazyPattern
    value_type: ValueType = ValueType.PASSWORD
    spans_items: bool = False  # the words may be items of a JSON list


def _token(kind: str, trigger: bytes, pattern: bytes) -> Shape:
    # Matching only at the start of a word keeps the search linear. A word can also start after the escape `\n`, in a
    # string that the scanner has not recognised.
    return Shape(kind, trigger, LazyPattern(rb"(?:(?<![\w-])|(?<=\\n)|(?<=%3D))(" + pattern + rb")"))


def _argument(trigger: bytes, before: bytes) -> Shape:
    value = rb"""(?:'([^'"\\]+)'|(?<=[ p=])"([^"\\,\]][^"\\]*)"|([^\s"'\\,\]-][^\s"'\\]*))"""
    return Shape("password", trigger, LazyPattern(before + value), spans_items=True)


_GAP = rb"""(?: |", ?")"""
_SAME_COMMAND = rb"[^|;&{}\]]{0,300}?"

SHAPES = (
    # Logins
    Shape(
        "url-login",
        rb"""://[^\s/:@"]*:[^\s@"]+@""",
        LazyPattern(
            rb"""://[^\s/:@"]{0,200}:(?!\d{1,5}[/,?])([^\s"@]{1,300}(?:@[^\s"@/,?]{0,100}(?=@)){0,5})@(?=[\w\[$({/])"""
        ),
    ),
    Shape("url-login", rb"://[\w-]{20}[\w-]*@", LazyPattern(rb"://([\w-]{20,300})@"), ValueType.GENERATED),
    Shape(
        "url-login",
        rb"@(?:tcp|unix)\(",
        LazyPattern(rb"""(?<![\w.-])[\w.-]{1,64}:(?!//)([^\s"]{1,200}?)@(?:tcp|unix)\("""),
    ),
    Shape("url-login", rb"jdbc:oracle:", LazyPattern(rb"""jdbc:oracle:\w+:\w+/([^\s"@]{1,200})@""")),
    # A query that is itself the value of a parameter, as in a redirect.
    Shape(
        "password",
        rb"(?:password|passwd|pwd|secret|token|api_?key)%3D",
        LazyPattern(rb"(?i)(?:password|passwd|pwd|secret|token|api_?key)%3D((?:(?!%26)[\w%.~+-]){4,400})"),
    ),
    Shape(
        "authorization",
        rb"""authorization[\\"']* ?[:=,] ?[\\"'\[]*(?:bearer|basic|token|apikey|negotiate|splunk) """,
        LazyPattern(
            rb"""(?i)authorization[\\"']* ?[:=,] ?[\\"'\[]*(?:bearer|basic|token|apikey|negotiate|splunk) +"""
            rb"(?!token\b|header\b|auth\w*\b(?![\w+/=-]))([\w+/=.~:-]+)"
        ),
        spans_items=True,
    ),
    Shape(
        "authorization",
        rb"(?:bearer|basic) [a-z0-9+/_.~=-]{12}",
        LazyPattern(
            rb"(?i)\b(?:bearer|basic) (?=[a-z_.-]{0,40}[\d=]|(?-i:[a-z]*(?:[A-Z]+[a-z]+){4}))([\w+/=.~:-]{12,})"
        ),
    ),
    Shape(
        "token",
        rb"""(?:token|password) [\\"']*[a-z0-9+/]{16}""",
        LazyPattern(rb"""(?i)\b(?:token|password) [\\"']*([\w+/=-]{16,})"""),
        ValueType.GENERATED,
        spans_items=True,
    ),
    Shape(
        "password",
        rb"""password (?:\\*"|is:? [a-z]*[^a-z\s])""",
        LazyPattern(
            rb"""(?i)\bpassword (?:"([^\s"\\,:\]}][^"\\]{0,200})"|is:? '?(?=[a-z]{0,40}\d)([^\s"'\\]{6,})'?$)"""
        ),
    ),
    # BIND's and CoreDNS's TSIG keys.
    Shape(
        "key",
        rb"""secret \\*"[\w+/]{20}""",
        LazyPattern(rb"""\bsecret "([\w+/]{20,}=*)";"""),
        ValueType.GENERATED,
        spans_items=True,
    ),
    Shape("key", rb"(?:unseal|recovery) key \d", LazyPattern(rb"(?i)(?:unseal|recovery) key \d+: ([\w+/=]{20,})")),
    Shape(
        "cookie",
        rb"""cookie[\\"']*: ?[\\"'\[]*[\w.-]+=""",
        LazyPattern(rb"""(?i)cookie[\\"']*: ?[\\"'\[]*([\w.-]+=[^\s"'\\\]]*(?:(?<=;) [\w.-]+=[^\s"'\\\]]*)*)"""),
        spans_items=True,
    ),
    # Commands and configuration languages
    _argument(
        rb"""(?:mysql|mariadb).*?[ "]-p""", rb"""\b(?:mysql|mariadb)[a-z-]*(?=[ "])%s[ "]-p(?!")""" % _SAME_COMMAND
    ),
    _argument(
        rb"""(?:login|sshpass|mongo).*?[ "]-p[ "]""",
        rb"""(?:\blogin|\bsshpass|\bmongo[a-z]*)(?=[ "])%s(?<=[ "])-p%s""" % (_SAME_COMMAND, _GAP),
    ),
    _argument(rb"""redis-cli.*?[ "]-a[ "]""", rb"""redis-cli%s[ "]-a%s""" % (_SAME_COMMAND, _GAP)),
    _argument(
        rb"""(?:curl|etcdctl).*?[ "](?:-[a-z]{0,4}u|--user)[ "=]""",
        rb"""(?:curl|etcdctl)%s[ "](?:-[a-zA-Z]{0,4}u|--user)(?:=|%s)["']?[\w.@-]*:""" % (_SAME_COMMAND, _GAP),
    ),
    _argument(rb"(?:requirepass|masterauth|auth_pass) ", rb"(?<!-)\b(?:requirepass|masterauth|auth_pass) +(?!is )"),
    _argument(rb"""(?:ipmitool|sqlcmd).*?[ "]-p[ "]""", rb"""(?:ipmitool|sqlcmd)%s[ "]-P%s""" % (_SAME_COMMAND, _GAP)),
    _argument(rb"""ldap[a-z]+[ "].*?-w[ "]""", rb"""\bldap[a-z]+(?=[ "])%s(?<=[ "])-w%s""" % (_SAME_COMMAND, _GAP)),
    _argument(rb"--from-literal", rb"""--from-literal(?:=|%s)["']?[\w.-]+=""" % _GAP),
    _argument(rb"stats auth |insecure-password ", rb"\b(?:stats auth [\w.@-]+:|insecure-password +)"),
    _argument(rb"rabbitmqctl (?:add_user|change_password) ", rb"rabbitmqctl (?:add_user|change_password) \S+ +"),
    _argument(rb"htpasswd -[a-z]*b", rb"htpasswd -(?:[a-zA-Z]*n[a-zA-Z]*|[a-zA-Z]+ [^\s-]\S*) [^\s-]\S* "),
    _argument(rb"mc (?:alias set|config host add) ", rb"\bmc (?:alias set|config host add) \S+ http\S+ \S+ "),
    Shape(
        "password", rb"chpasswd", LazyPattern(rb"""echo ["']?[\w.-]+:([^\s"'\\]{1,200})["']? ?\| ?(?:sudo )?chpasswd""")
    ),
    _argument(rb"login \S+ password ", rb"\bmachine \S+ login \S+ password "),
    Shape(
        "password",
        rb"(?:identified.*? by|password) '",
        LazyPattern(
            rb"(?i)(?:identified (?:with \w+ )?by|(?:with|encrypted|login|(?-i:[A-Z]+)) password) '([^'\"]{1,200})'"
        ),
    ),
    Shape(
        "password",
        rb"(?:password|secret|token|apikey)>",
        LazyPattern(rb"(?i)<\w{0,40}(?:password|secret|token|apikey)>([^<\"]{1,400})</"),
    ),
    _token(
        "password-hash",
        rb"\$(?:2[aby]|[156y]|apr1|argon2id?)\$",
        rb"\$(?:2[aby]|[156y]|apr1|argon2id?)\$[\w$./+=,]{20,}",
    ),
    # Kubernetes and its distributions
    _token("jwt", rb"(?-i:\.eyJ)", rb"eyJ[\w-]{6,}+\.eyJ[\w-]++(?:\.[\w-]*+)?"),
    Shape(
        "bootstrap-token",
        rb"""(?:^|[\s"'=:]|\\n)[a-z0-9]{6}\.[a-z0-9]{16}[\s"'\\,]""",
        # An Event's name is its object's, a dot, and the time as 16 hex digits.
        LazyPattern(rb"(?<![\w./-])((?=[a-z.]{0,22}\d)[a-z0-9]{6}\.(?![12][0-9a-f]{15})[a-z0-9]{16})(?![\w./:-])"),
    ),
    _token("cluster-token", rb"(?-i:K10)[0-9a-f]{8}", rb"K10[0-9a-f]{40,64}::[\w:.+/=-]+"),
    Shape(
        "rancher-token",
        rb"(?:token-|kubeconfig-u)[\w-]+:[a-z0-9]{16}",
        LazyPattern(rb"\b(?:token-|kubeconfig-u)[\w-]{1,60}:([a-z0-9]{40,})"),
    ),
    Shape("rancher-token", rb"/v3/import/", LazyPattern(rb"/v3/import/([a-z0-9]{30,})")),
    _token("token", rb"sha256~", rb"sha256~[\w-]{43}"),
    _token("ceph-key", rb"(?-i:AQ[A-D][A-Za-z0-9+/]{9})", rb"AQ[A-Za-z0-9+/]{36}=="),
    # Vendors
    _token("cloud-key", rb"(?-i:A[KS]IA[A-Z0-9]{4})", rb"A[KS]IA[A-Z0-9]{16}\b"),
    _token("cloud-key", rb"(?-i:AIza|ya29\.|GOCSPX-|do[por]_v1_)", rb"(?:AIza|ya29\.|GOCSPX-|do[por]_v1_)[\w.-]{24,}"),
    _token(
        "token",
        rb"(?-i:gh[pousr]_|github_pat_|glpat-|glrt-|xox[abeprs]-|[sr]k_live_|sk_test_|dckr_pat_|hv[sbr]\.|glsa_)",
        rb"(?:gh[pousr]_|github_pat_|glpat-|glrt-|xox[abeprs]-|[sr]k_live_|sk_test_|dckr_pat_|hv[sbr]\.|glsa_)[\w-]{20,}",
    ),
    _token(
        "token",
        rb"(?-i:sk-proj-|sk-ant-|tskey-|AGE-SECRET-KEY-|SG\.[\w-]{8}|npm_[A-Za-z0-9]{12})",
        rb"(?:sk-proj-|sk-ant-|tskey-|AGE-SECRET-KEY-)[\w-]{20,}|SG\.[\w-]{22}\.[\w-]{43}|npm_[A-Za-z0-9]{36}",
    ),
    Shape(
        "webhook",
        rb"hooks\.slack\.com/|/api/webhooks/|\.office\.com/webhook|telegram\.org/bot",
        LazyPattern(
            rb"(?:hooks\.slack\.com/\w+/|discord(?:app)?\.com/api/webhooks/|\.office\.com/webhook\w*/|telegram\.org/bot)"
            rb"([\w/@:-]{20,})"
        ),
    ),
    # A private key without its BEGIN line. These are the first base64 characters of PKCS #1, PKCS #8, SEC 1 and OpenSSH
    # keys.
    _token(
        "private-key",
        rb"(?-i:IBAAKC|IBADANBgkq|MHcCAQEE|MIGHAgEAMB|b3BlbnNzaC1rZXk)",
        rb"(?:MII\w{3}IBA(?:AKC|DANBgkq)|MHcCAQEE|MIGHAgEAMB|b3BlbnNzaC1rZXk)[A-Za-z0-9+/=]{30,}",
    ),
    # Gzip in base64, as Helm and Rancher store whole manifests with their Secrets.
    _token("packed-data", rb"(?-i:H4sI|SDRzSU)", rb"(?:H4sI|SDRzSU)[A-Za-z0-9+/=]{40,}"),
)


def find_shape(scanner: BlockScanner, shape: Shape) -> None:
    """Masks every secret of this shape in the current line or string."""
    start = scanner.start if scanner.in_string else scanner.line_start  # A supposed log prefix may be a name.
    for match in shape.pattern.re.finditer(scanner.data, start, scanner.end):
        group = match.lastindex or 0
        if is_secret(shape.value_type, match[group]):
            scanner.mask(match.start(group), match.end(group), shape.kind)
