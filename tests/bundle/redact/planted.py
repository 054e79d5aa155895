"""Fake secrets in the shapes that real ones take, for any test that must show that none gets through.

`PLANTED` holds texts, `planted_objects()` Kubernetes objects, and `leaks(data)` names the secrets found in `data`.
Every value is made at run time from its shape's name, so nothing here is, or looks to a scanner like, a real secret.
"""

import base64
import gzip
import hashlib
import json
from typing import NamedTuple


class Planted(NamedTuple):
    name: str
    text: str
    secrets: tuple[str, ...]  # none of these may survive


def b64(text):
    return base64.b64encode(text if isinstance(text, bytes) else text.encode()).decode()


def _noise(name, size):
    return hashlib.shake_128(name.encode()).digest(size)


def _letters(name, size):
    return b64(_noise(name, size * 2)).replace("+", "").replace("/", "")[:size]


def _hex(name, size):
    return _noise(name, size).hex()[:size]


def _shape(name, template, secret=None):
    secret = secret or f"fake{_hex(name, 6)}Pw7"
    return Planted(name, template.replace("§", secret) + "\n", (secret,))


def _key(name, label="RSA PRIVATE KEY", *, each="§", join="\n", around="§", first=0, last=None):
    body = b64(_noise(name, 205))
    lines = [body[start : start + 64] for start in range(0, len(body), 64)]
    pem = ["-----" + f"BEGIN {label}-----", *lines, "-----" + f"END {label}-----"][first:last]
    text = around.replace("§", join.join(each.replace("§", line) for line in pem))
    return Planted(name, text + "\n", tuple(line for line in lines if line in pem))


def _jwt(name):
    parts = ('{"alg":"none","kid":"fake"}', json.dumps({"sub": name}), _letters(name, 30))
    return ".".join(b64(part).rstrip("=").replace("+", "-").replace("/", "_") for part in parts)


_STAMP = "2031-02-03T04:05:06.789012345Z "
_JOURNAL = "Feb  3 04:05:06 node1 agent[812]: "

PLANTED = (
    _key("pem"),
    _key("pem-pkcs8-timestamps", "PRIVATE KEY", each=_STAMP + "§"),
    _key("pem-journal", "EC PRIVATE KEY", each=_JOURNAL + "§"),
    _key("pem-openssh-yaml", "OPENSSH PRIVATE KEY", each="    §", around="identity: |\n§"),
    _key("pem-docker-log", each='{"log":"§\\n","stream":"stdout"}'),
    _key("pem-unknown-prefix", each="I0203 04:05:06.1 1 dump.go:7] §"),
    _key("pem-in-json", join="\\n", around='{"blob":"§\\n"}'),
    _key("pem-in-escaped-json", join="\\\\n", around='{"msg":"{\\"blob\\":\\"§\\"}"}'),
    _key("pem-one-line", join=" ", around="loaded §"),
    _key("pem-without-end", last=-2),
    _key("pem-crlf", join="\r\n"),
    _shape("pem-base64", "blob: §", b64(_key("inner").text)),
    _shape("kubeconfig-key", "users:\n- name: a\n  user:\n    client-key-data: §", b64(_noise("kubeconfig-key", 60))),
    _shape("kubeconfig-token", "users:\n- name: a\n  user:\n    token: §"),
    _shape("kubeconfig-base64", "blob §", b64("apiVersion: v1\nusers:\n- user:\n    token: fake1234abcd\n")),
    _shape("bearer-header", "> Authorization: Bearer §"),
    _shape("basic-header", 'curl -H "Authorization: Basic §" http://api', b64("fake:fake-basic")),
    _shape("go-header-map", "headers: map[Accept:[*/*] Authorization:[Bearer §]]"),
    _shape("json-header-list", '{"headers":{"X-Api-Key":["§"]}}'),
    _shape("bare-bearer", "retrying with bearer §"),
    _shape("api-key-header", "X-Auth-Token: §"),
    _shape("cookie", "Cookie: theme=dark; session=§"),
    _shape("jwt", "rejected § as expired", _jwt("jwt")),
    _shape("bootstrap-flag", "kubeadm join 10.0.0.1:6443 --token § --v=5", "fake01." + _hex("flag", 16)),
    _shape("bootstrap-bare", "§   23h   authentication,signing", "fake02.z" + _hex("bare", 15)),
    _shape("kubeadm-certificate-key", "certificateKey: §", _hex("certificate-key", 64)),
    _shape("k3s-token", "joining with §", "K10" + _hex("k3s", 64) + "::server:fake"),
    _shape("k3s-env", "K3S_TOKEN='§'"),
    _shape("k3s-unit", "ExecStart=/usr/local/bin/k3s \\\n    server \\\n\t'--token' \\\n\t'§' \\\n\t'--debug'"),
    _shape("rke2-config", "server: https://10.0.0.1:9345\nagent-token: §"),
    _shape("rke2-s3", "etcd-s3-secret-key: §"),
    _shape("rancher-api-token", "login as token-abcde:§", _hex("rancher", 54)),
    _shape("rancher-import-url", "GET https://rancher/v3/import/§_c-m-1.yaml", _hex("import", 54)),
    _shape("rancher-agent", 'level=info msg="Connecting to wss://rancher/v3/connect with token §"', _hex("agent", 54)),
    _shape("rancher-annotation", "map[string]string{pod-impersonation.cattle.io/token: §,}", _hex("annotation", 54)),
    _shape("openshift-token", "using §", "sha256~" + _letters("openshift", 43)),
    _shape("aws-key-id", "signed by §", "AK" + "IAFAKE" + _hex("aws", 12).upper()),
    _shape("aws-secret", "aws_secret_access_key = §", "/" + _letters("aws-secret", 39)),
    _shape("aws-signed-url", "GET /b/o?X-Amz-Signature=§&X-Amz-Expires=60", _hex("signed", 64)),
    _shape("gcp-api-key", "GET /maps?k=§", "AI" + "za" + _letters("gcp", 35)),
    _shape("azure-storage", "AccountName=fake;AccountKey=§;EndpointSuffix=x", b64(_noise("azure", 64))),
    _shape("azure-sas", "GET /c/b?sv=2020&sig=§&se=2031", _letters("sas", 43) + "%3D"),
    _shape("azure-client-secret", '  "aadClientSecret": "§",'),
    _shape("github-token", "cloning with §", "gh" + "p_" + _letters("github", 36)),
    _shape("gitlab-token", "cloning with §", "gl" + "pat-" + _letters("gitlab", 20)),
    _shape("slack-webhook", "url: https://hooks." + "slack.com/services/§", "TFAKE/BFAKE/" + _letters("slack", 24)),
    _shape("vault-token", "renewing §", "hv" + "s." + _letters("vault", 24)),
    _shape("ceph-keyring", "[client.admin]\n\tkey = §", "AQ" + "B" + _letters("ceph", 35) + "=="),
    _shape("encryption-config", "keys:\n- name: key1\n  secret: §", b64(_noise("encryption", 32))),
    _shape("url-login", "dial postgres://shop:§@db:5432/shop failed"),
    _shape("url-login-no-user", "REDIS_URL=redis://:§@cache:6379"),
    _shape("url-login-with-at", "HTTPS_PROXY=http://me:§@proxy:3128", "fa/ke@p4ssw0rd"),
    _shape("url-token-as-user", "fetch https://§@git/repo.git", _hex("url-token", 40)),
    _shape("url-query-encoded", "GET /login?next=%2Fcart%3Fpassword%3D§%26user%3Dme"),
    _shape("url-query", "GET /login?user=me&password=§&next=1"),
    _shape("go-dsn", "open shop:§@tcp(db:3306)/shop"),
    _shape("libpq", "connecting host=db user=shop password=§ sslmode=disable"),
    _shape("odbc", "Server=db;User Id=sa;Pwd=§;Encrypt=true"),
    _shape("sql", "ALTER USER shop WITH PASSWORD '§';"),
    _shape("sql-identified", "CREATE USER 'a'@'%' IDENTIFIED BY '§';"),
    _shape("registry-auth", '{"auths":{"r":{"auth":"§"}}}', b64("fake:registry")),
    _shape("registry-config", ".dockerconfigjson: §", b64('{"auths":{"r":{"password":"fake"}}}')),
    _shape("containerd-toml", '[plugins.cri.registry.configs."r".auth]\n  password = "§"'),
    _shape("toml-multi-line", 'password = """\n§\n"""'),
    _shape("ini", "[db]\npassword = §", "fake pass phrase"),
    _shape("properties", "spring.datasource.password=§"),
    _shape("xml", "<server><password>§</password></server>"),
    _shape("netrc", "machine git login me password §"),
    _shape("redis-conf", "requirepass §"),
    _shape("password-hash", "admin:§", "$2" + "y$10$" + _letters("bcrypt", 53)),
    _shape("json", '{"user":"me","password":"§"}'),
    _shape("json-with-escapes", '{"password":"§"}', 'fake\\"qu\\u0026ote\\\\'),
    _shape("json-number", '{"password":§,"port":1}', "73916482"),
    _shape("json-next-line", '{\n  "password":\n    "§"\n}'),
    _shape("json-wrapped", '{"password":{"value":"§"}}'),
    _shape("escaped-json", '{"msg":"body {\\"client_secret\\":\\"§\\"}"}'),
    _shape("twice-escaped-json", json.dumps({"a": json.dumps({"b": json.dumps({"apiKey": "@"})})}).replace("@", "§")),
    _shape("bare-escaped-json", 'body={\\"password\\":\\"§\\"}'),
    _shape("stray-quote", 'a 5" disk {"password":"§"}'),
    _shape("python-dict", "config {'db_password': '§', 'port': 1}"),
    _shape("ruby-hash", 'params {"password"=>"§"}'),
    _shape("go-struct", "config {User:me Password:§ Port:1}"),
    _shape("go-env-dump", "Env:[]EnvVar{EnvVar{Name:DB_PASSWORD,Value:§,ValueFrom:nil,},}"),
    _shape("logfmt", 'level=debug msg=login api_key="§" ok=1'),
    _shape("sentence", "Generated admin password: §"),
    _shape("sentence-quoted", 'login with password "§" failed'),
    _shape("sentence-is", "The initial password is §"),
    _shape("kubeadm-upload-certs", "[upload-certs] Using certificate key:\n§", _hex("upload", 64)),
    _shape("vault-unseal", "Unseal Key 1: §", b64(_noise("unseal", 33))),
    _shape("coloured-log", "INFO login \x1b[36mpassword\x1b[0m=§"),
    _shape("probe-header", "httpHeaders:\n- name: Authorization\n  value: Bearer §", "fakeprobe"),
    _shape("yaml-pass", "user: me\npass: §", "fakeword"),
    _shape("xml-in-json", '{"config":"\\u003cpassword\\u003e§\\u003c/password\\u003e"}'),
    _shape("url-in-json", '{"dsn":"mysql:\\/\\/shop:§@db"}'),
    _shape("yaml", "db:\n  password: §  # change me"),
    _shape("yaml-plain-words", "adminPassword: §", "fake horse battery"),
    _shape("yaml-in-log", _STAMP + "  password: §"),
    _shape("yaml-next-line-shipped", _JOURNAL * 2 + "password:\n" + _JOURNAL * 2 + "  §"),
    _shape("yaml-next-line", _JOURNAL + "password:\n" + _JOURNAL + "  §"),
    _shape("yaml-block", "passphrase: |-\n  first\n  §\nport: 1"),
    _shape("yaml-flow", "db: {user: me, password: §}"),
    _shape("yaml-in-json", '{"values":"db:\\n  password: §\\n  port: 1\\n"}'),
    _shape("yaml-folded-string", 'values: "a: 1\\nb:\n  2\\npassword: §\\nport: 1"'),
    _shape("env", "DB_PASS=§"),
    _shape("env-punctuation", "export MYSQL_PWD=§", "fa;ke,p&ss#w(o)rd!"),
    _shape("env-unknown-key", "PAYMENTS_KEY=§", _letters("payments", 32)),
    _shape("env-suffix", "SECRET_KEY_BASE=§", _hex("base", 64)),
    _shape("env-qualified", "DB_PASSWORD_REPLICA=§"),
    _shape("env-qualified-token", "- name: API_TOKEN_EU_WEST\n  value: §"),
    _shape("setting-qualified", "token_v2: §", _letters("qualified", 24)),
    _shape("env-qualified-word", "DB_PASSWORD_REPLICA=§", "fakeplainword"),
    _shape("env-qualified-short", "DB_PASS_REPLICA=§"),
    _shape("env-qualified-key", "API_KEY_PAYMENTS=§"),
    _shape("env-login", "BASIC_AUTH=me:§", "fak3Pw"),
    _shape("erlang-cookie", "RABBITMQ_ERLANG_COOKIE=§", "FAKECOOKIE"),
    _shape("fluent-bit", "[OUTPUT]\n    Name es\n    HTTP_Passwd §\n    tls On", "fakeoutput"),
    _shape("fluent-bit-token", "[OUTPUT]\n    Splunk_Token  §"),
    _shape("fluentd", "<match **>\n  password §\n</match>"),
    _shape("openldap", "bindpw §"),
    _shape("weak-key", "secret_access_key: §", "fakepassword"),
    _shape("vault-approle", "secretId: §", "0fa4e000-1111-4222-8333-444455556666"),
    _shape("sssd", "ldap_default_authtok = §"),
    _shape("keytool", "keytool -importkeystore -srcstorepass § -noprompt"),
    _shape("iscsi", "node.session.auth.password_in = §"),
    _shape("tsig", 'key "dns" { secret "§"; };', b64(_noise("tsig", 32))),
    _shape("vault-table", "token            §", "s." + _letters("vault-table", 24)),
    _shape("curl-joined-flags", "curl -sku me:§ https://api"),
    _shape("ipmitool", "ipmitool -I lanplus -U root -P § chassis status"),
    _shape("ldapsearch", "ldapsearch -D cn=me -w § -b dc=example"),
    _shape("haproxy-stats", "    stats auth admin:§"),
    _shape("haproxy-user", "    user me insecure-password §"),
    _shape("rabbitmqctl", "rabbitmqctl add_user me §"),
    _shape("htpasswd", "htpasswd -bc /auth/users me §"),
    _shape("htpasswd-printed", "htpasswd -nbB me §"),
    _shape("minio-client", "mc alias set store http://store:9000 me §"),
    _shape("chpasswd", "echo 'root:§' | chpasswd"),
    _shape("env-systemd", 'Environment="JWT_SECRET=§"'),
    _shape("env-yaml", "env:\n- name: DB_PASSWORD\n  value: §"),
    _shape("env-yaml-value-first", "env:\n- value: §\n  name: DB_PASSWORD"),
    _shape("env-yaml-block", "- name: API_TOKEN\n  value: >-\n    §"),
    _shape("env-json", '[{"name":"DB_PASSWORD","value":"§"}]'),
    _shape("env-json-value-first", '[{"value":"§","name":"DB_PASSWORD"}]'),
    _shape("parameter-json", '[{"key":"db.password","type":"string","value":"§"}]'),
    _shape("env-pretty-json", '{\n    "name": "API_KEY",\n    "value": "§"\n}'),
    _shape("describe-environment", "    Environment:\n      DB_PASSWORD:  §\n      PORT:         80"),
    _shape("describe-args", "    Args:\n      --password\n      §"),
    _shape("describe-configmap", "Data\n====\npassword:\n----\n§"),
    _shape("flag-equals", "exec /app --db-password=§ --port=1"),
    _shape("flag-space", "exec /app --password § --port 1"),
    _shape("flag-json-items", '{"args":["--client-secret","§"]}'),
    _shape("flag-yaml-items", "args:\n- --password\n- §"),
    _shape("java-property", "java -Djavax.net.ssl.keyStorePassword=§ -jar a.jar"),
    _shape("helm-set", "helm install a b --set auth.rootPassword=§,replicas=2"),
    _shape("mysql-flag", "+ mysql -h db -uroot -p§ shop"),
    _shape("mysql-flag-items", '{"command":["mysqladmin","ping","-p§"]}'),
    _shape("docker-login", "docker login -u me -p § registry"),
    _shape("redis-cli", "redis-cli -h cache -a § ping"),
    _shape("curl-user", "curl -s -u admin:§ http://search:9200"),
    _shape("secret-yaml", "apiVersion: v1\ndata:\n  anything: §\nkind: Secret\nmetadata:\n  name: a", b64("fake-yaml")),
    _shape("secret-yaml-kind-first", "kind: Secret\nmetadata:\n  name: a\nstringData:\n  a.conf: |\n    §\n---"),
    _shape("secret-yaml-no-kind", "---\ndata:\n  anything: §\n---", b64("fake-cut-off")),
    _shape("secret-json", '{"data":{"anything":"§"},"kind":"Secret"}', b64("fake-json")),
    _shape("secret-pretty-json", '{\n  "data": {\n    "anything": "§"\n  },\n  "kind": "Secret"\n}', b64("fake-pretty")),
    _shape("secret-in-error", 'patch: "{\\"kind\\":\\"Secret\\",\\"stringData\\":{\\"anything\\":\\"§\\"}}"'),
    _shape("helm-release", "release: §", b64(gzip.compress(_noise("helm", 60), mtime=0))),
)  # fmt: skip

OBJECT_SECRETS = {name: f"fake-{name}-{_hex(name, 6)}" for name in ("data", "env", "args", "file", "custom", "values")}


def planted_objects(namespace="planted"):
    """A Secret, a ConfigMap that also holds every text of PLANTED, a Pod and a custom resource."""
    secret = OBJECT_SECRETS
    container = {
        "name": "app",
        "image": "registry.example.com/app:1",
        "args": ["--password", secret["args"]],
        "env": [{"name": "DB_PASSWORD", "value": secret["env"]}],
    }
    files = {"app.yaml": f"db:\n  password: {secret['file']}\n", **{one.name: one.text for one in PLANTED}}
    chart = {"valuesContent": f"auth:\n  adminPassword: {secret['values']}\n", "s3": {"secretKey": secret["custom"]}}
    objects = []
    for version, kind, body in (
        ("v1", "Secret", {"type": "Opaque", "data": {"anything": b64(secret["data"])}}),
        ("v1", "ConfigMap", {"data": files}),
        ("v1", "Pod", {"spec": {"containers": [container]}}),
        ("helm.cattle.io/v1", "HelmChart", {"spec": chart}),
    ):
        metadata = {"name": "planted", "namespace": namespace}
        applied = json.dumps({"apiVersion": version, "kind": kind, "metadata": metadata, **body}, sort_keys=True)
        annotations = {"kubectl.kubernetes.io/last-applied-configuration": applied + "\n"}
        objects.append(
            {"apiVersion": version, "kind": kind, "metadata": metadata | {"annotations": annotations}, **body}
        )
    return objects


def leaks(data: bytes) -> list[str]:
    """The names of the planted secrets that `data` holds, as they are, JSON-escaped or in base64."""
    secrets = [(one.name, secret) for one in PLANTED for secret in one.secrets] + list(OBJECT_SECRETS.items())
    forms = ((name, form) for name, secret in secrets for form in (secret, json.dumps(secret)[1:-1], b64(secret)))
    return sorted({name for name, form in forms if form.encode() in data})
