"""In configuration a word stays only if it is shown to be harmless. `§` stands for a made-up secret."""

import base64
import json
import random
import re
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bundle.redact import Redactor, mask

_RANDOM = random.Random(7)
ALNUM = string.ascii_letters + string.digits


def random_text(alphabet, size, rng=_RANDOM):
    return "".join(rng.choices(alphabet, k=size))


SECRETS = {
    "typed": "Marmot2031",
    "typed-with-sign": "Marmot@2031",
    "typed-in-lower-case": "marmot2031",
    "letters-for-digits": "M4rm0tL4ke",
    "two-words": "marmotlagoon",
    "random": random_text(ALNUM, 24),
    "short-random": random_text(ALNUM, 10),
    "capitals": random_text(string.ascii_uppercase, 20),
    "hex": random_text("0123456789abcdef", 32),
    "uuid": "7be04c1a-52d9-4f63-9a08-3c6e1d2f8b57",
    "base64": base64.b64encode(_RANDOM.randbytes(32)).decode(),
}


def pod(**container):
    return {"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "app", **container}]}}


def env(name, value):
    return pod(env=[{"name": name, "value": value}])


def config(text, name="app.conf"):
    return {"apiVersion": "v1", "kind": "ConfigMap", "data": {name: text}}


def custom(**fields):
    return {"apiVersion": "example.com/v1", "kind": "Widget", **fields}


def annotated(name, value):
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"annotations": {name: value}}}


def redacted(record):
    return Redactor().object(json.dumps(record).encode()).decode()


PLACES = {
    "env": env("DB_LOGIN", "§"),
    "env-login": env("SFTP_USERS", "upload:§:1001"),
    "env-dsn": env("SOURCE", "exporter:§@(mysql:3306)/"),
    "env-slash": env("NEO4J_AUTH", "neo4j/§"),
    "pgpass": config("db:5432:shop:app:§\n"),
    "env-query": env("FEED", "https://feed.example.com/v1?k=§&page=1"),
    "env-options": env("JAVA_OPTS", "-Xmx2g -Dvendor.unlock=§ -Da=1"),
    "argument": pod(args=["provision", "admin", "§"]),
    "flag": pod(args=["-x", "§"]),
    "script": pod(command=["sh", "-c", "set -e\nprovision admin '§' && exec serve"]),
    "probe": pod(livenessProbe={"exec": {"command": ["check", "§"]}}),
    "header": pod(readinessProbe={"httpGet": {"httpHeaders": [{"name": "X-Check", "value": "§"}]}}),
    "hook": pod(lifecycle={"preStop": {"exec": {"command": ["sh", "-c", "leave §"]}}}),
    "whole-entry": config("§", "unlock"),
    "ini": config("[main]\nunlock = §\n"),
    "yaml-list": config("users:\n  - admin\nunlock:\n  - §\n"),
    "json": config('{"db": {"unlock": "§"}}'),
    "xml": config("<user login='admin' unlock='§'/>"),
    "two-columns": config('"app" "§"\n"other" "x"\n'),
    "redis-acl": config("user worker on >§ ~jobs:* +@all\n"),
    "annotation": annotated("example.com/unlock", "§"),
    "copy": annotated("kubectl.kubernetes.io/last-applied-configuration", json.dumps(env("DB_LOGIN", "§"))),
    "custom": custom(spec={"users": [{"name": "admin", "unlock": "§"}]}),
    "storage-class": {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "parameters": {"unlock": "§"}},
}


@pytest.mark.parametrize("place", PLACES)
def test_a_secret_under_a_neutral_name_is_masked(place):
    for look, secret in SECRETS.items():
        line = redacted(json.loads(json.dumps(PLACES[place]).replace("§", secret)))
        assert not any(secret[start : start + 7] in line for start in range(len(secret) - 6)), look
        assert Redactor().object(line.encode()).decode() == line


COREFILE = """.:53 {
    errors
    health { lameduck 5s }
    kubernetes cluster.local in-addr.arpa ip6.arpa {
       pods insecure
       fallthrough in-addr.arpa ip6.arpa
    }
    forward . /etc/resolv.conf 10.0.0.2:53 { max_concurrent 1000 }
    loadbalance
}
"""
NGINX = r"""# Zwischenspeicher for the storefront
upstream wholesalers { server inventoryv2.warehouse.svc.cluster.local:8080 max_fails=3; }
server {
  server_name bestellungen.example.de;
  ssl_ciphers ECDHE-RSA-AES128-GCM-SHA256:TLS_CHACHA20_POLY1305_SHA256;
  location ~ ^/api/(v[0-9]+)/ { proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for; }
}
"""
HARMLESS = [
    config(COREFILE),
    config(NGINX),
    config(
        "-----BEGIN CERTIFICATE-----\n"
        + random_text(ALNUM, 64)
        + "\n"
        + random_text(ALNUM, 20)
        + "\n-----END CERTIFICATE-----"
    ),
    config("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5" + random_text(ALNUM, 48) + " admin"),
    config("env:\n- name: KAFKA_CLUSTER_ID\n  value: " + random_text(ALNUM, 22)),
    config("tls:\n  secret: web-tls\n"),
    env("KAFKA_CLUSTER_ID", random_text(ALNUM, 22)),
    env("GIT_COMMIT", random_text("0123456789abcdef", 40)),
    env("AZURE_TENANT_ID", SECRETS["uuid"]),
    env("DB_HOST", "postgrezql"),
    env("DB_NAME", "Bestellung2031"),
    env("LOG_LEVEL", "verbosest"),
    env("UPSTREAM", "prodcutcatalog:3550"),
    env("BROKERS", "kafka01:9092,kafka02:9092"),
    env("TARGET", "productcatalogservice"),
    env("API", f"https://{random_text('0123456789ABCDEF', 32)}.gr7.eu-west-1.eks.amazonaws.com/v1"),
    env("JAVA_OPTS", "-Xms512m -XX:+UseG1GC -XX:MaxRAMPercentage=75.0 -Djava.net.preferIPv4Stack=true"),
    env("SIDECAR", "registry.example.com/team/app:" + random_text("0123456789abcdef", 40)),
    env("STATE", f"/var/lib/kubelet/pods/{SECRETS['uuid']}/volumes"),
    env("GREETING", "订单服务 is ready"),
    env("SINCE", "2031-03-04T10:13:16.038250859Z"),
    env("SCHEDULE", "*/5 * * * *"),
    env("SUBNET", "subnet-0" + random_text("0123456789abcdef", 16)),
    pod(command=["bestellungen", "--feature-gates=InPlacePodVerticalScaling=true", "--timeout", "1h30m"]),
    annotated("checksum/config", random_text("0123456789abcdef", 64)),
    custom(spec={"targetRevision": random_text("0123456789abcdef", 40)}, status={"lastSeen": SECRETS["uuid"]}),
    custom(status={"conditions": [{"message": "cannot reach bestellungen"}]}),
]


@pytest.mark.parametrize("record", HARMLESS, ids=range(len(HARMLESS)))
def test_what_diagnosis_needs_stays(record):
    assert json.loads(redacted(record)) == record


@pytest.mark.parametrize(
    "text",
    [
        "jwt:\n  secret: my-long-phrase\n",
        "unlock: marmot lagoon thimble walnut\n",
        "license: K7Q2M-9XW4B-T3ZP8-H6D5R\n",
    ],
)
def test_a_secret_of_several_words_is_masked_whole(text):
    assert re.search(r': REDACTED\w+\\n"', redacted(config(text)))


def test_equal_values_keep_equal_placeholders():
    variables = [{"name": name, "value": value} for name, value in (("A", "Marmot2031"), ("PASSWORD", "Marmot2031"))]
    first, second, other = re.findall(r"REDACTED\w+", redacted(pod(env=variables, args=["Marmot2032"])))
    assert first == second != other


def test_binary_data_is_dropped_and_can_still_be_compared():
    record = {"kind": "ConfigMap", "binaryData": {"a.jks": "AAAA", "b.jks": "AAAA", "c.jks": "AAAB"}}
    copy = annotated("kubectl.kubernetes.io/last-applied-configuration", json.dumps(record | {"apiVersion": "v1"}))
    line = redacted(record | {"metadata": copy["metadata"]})
    first, second, other = json.loads(line)["binaryData"].values()
    assert "AAA" not in line
    assert first == second != other


def test_unknown_words_are_masked_in_a_config_file_but_not_in_command_output():
    text = b"unlock: marmotlagoon\n"
    assert b"marmot" not in Redactor().stream("/etc/rancher/k3s/config.yaml").feed(text)
    assert Redactor().stream("processes").feed(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "密码：§",
        "数据库密码: §，端口 3306",
        "root密码是§",
        '{"口令":"§"}',
        json.dumps({"密钥": "§"}).replace("\\u00a7", "§"),
        "令牌=§",
        "パスワード：§",
        "비밀번호: §",
        "Пароль: §",
        "contraseña = §",
        "DB_KENNWORT=§",
        "senha: §",
        "password：§",
    ],
)
def test_a_secret_name_in_another_language_masks_even_an_ordinary_word(text):
    assert re.sub(r"REDACTED\w{12}", "§", mask(text.replace("§", "window"))) == text


@pytest.mark.parametrize(
    "text",
    [
        "starting with " + SECRETS["random"],
        "loaded " + SECRETS["base64"] + " from the store",
        '{"msg":"got\\n' + SECRETS["random"] + '"}',
        "Please use the following password to go on:\n\n" + SECRETS["hex"],
        "+ provision admin Marmot2031",
        "Incorrect API key provided: " + SECRETS["hex"] + ".",
        "A temporary password is generated for root@localhost: marmotlagoon",
        "credentials: admin / Marmot2031",
        "The password of admin is now Marmot2031",
        "sudo[7]:   me : TTY=pts/0 ; PWD=/ ; USER=root ; COMMAND=/usr/bin/provision admin Marmot2031",
    ],
)
def test_a_secret_in_a_log_with_no_name(text):
    assert [secret for secret in SECRETS.values() if secret in text]
    assert not [secret for secret in SECRETS.values() if secret in mask(text)]


@pytest.mark.parametrize(
    "text",
    [
        "密码错误: Access denied",
        "密码：不正确",
        "done requestId=" + SECRETS["random"],
        "stopping container " + SECRETS["hex"] * 2,
        "at AbstractAutowireCapableBeanFactory.doCreateBean(X509CertificateV3Impl.java:12) IpExtInNoECTPkts",
        "Accepted publickey for root: ED25519 SHA256:" + SECRETS["base64"].rstrip("="),
        "-A cali-pi-_" + SECRETS["random"][:19] + ' -m comment --comment "cali:' + SECRETS["random"][:16] + '"',
        'password authentication failed for user "Marmot2031"',
        "Failed password for Marmot2031 from 10.0.0.9",
        "+ crictl stop " + SECRETS["hex"],
        "could not read the password:\n  connection refused",
    ],
)
def test_ids_names_and_messages_in_a_log_stay(text):
    assert mask(text) == text


@pytest.mark.parametrize(("size", "most_missed"), [(16, 30), (20, 9), (32, 2)])
def test_nearly_every_random_word_is_found_in_a_log(size, most_missed):
    words = [random_text(ALNUM, size, rng) for rng in [random.Random(size)] for _ in range(300)]
    masked = mask("".join(f"got {word} here\n" for word in words))
    assert sum(word in masked for word in words) <= most_missed


SCRAPS = st.lists(
    st.sampled_from([*SECRETS.values(), *" \n\\\"':=/@&-é密", "密码", "\\u0026", "id", "%2F"]), max_size=8
)


@given(SCRAPS.map("".join))
def test_json_in_a_setting_stays_valid_and_keeps_its_line_count(text):
    record = config(json.dumps({"a": text})) | {"metadata": {"annotations": {"a": text}}}
    masked = json.loads(redacted(record))
    assert list(json.loads(masked["data"]["app.conf"])) == ["a"]
    assert masked["metadata"]["annotations"]["a"].count("\n") == text.count("\n")
