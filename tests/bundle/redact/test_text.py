import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from bundle.errors import KubecaseError
from bundle.redact import Redactor, mask
from tests.bundle.redact.planted import PLANTED, b64, leaks

EVIDENCE = Path(__file__).with_name("evidence.txt").read_text()
BY_NAME = {one.name: one for one in PLANTED}
each_shape = pytest.mark.parametrize("planted", PLANTED, ids=lambda one: one.name)


def shown(text, **options):
    return re.sub(r"REDACTED[0-9a-f]{12}", "§", Redactor(**options).text(text.encode()).decode())


@each_shape
def test_a_planted_secret_is_masked_and_a_second_pass_changes_nothing(planted):
    assert planted.name in leaks(planted.text.encode())
    masked = mask(planted.text)
    assert leaks(masked.encode()) == []
    assert masked.count("\n") == planted.text.count("\n")
    assert Redactor().text(masked.encode()).decode() == masked


@each_shape
def test_a_planted_secret_is_masked_inside_a_json_string(planted):
    masked = mask(json.dumps({"message": planted.text}))
    assert leaks(json.loads(masked)["message"].encode()) == []


def test_evidence_is_left_alone():
    assert mask(EVIDENCE).splitlines() == EVIDENCE.splitlines()
    assert [mask(line) for line in EVIDENCE.splitlines()] == EVIDENCE.splitlines()
    assert json.loads(mask(json.dumps(EVIDENCE))).splitlines() == EVIDENCE.splitlines()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("url-login", "dial postgres://shop:§@db:5432/shop failed"),
        ("url-login-with-at", "HTTPS_PROXY=http://me:§@proxy:3128"),
        ("url-query", "GET /login?user=me&password=§&next=1"),
        ("libpq", "connecting host=db user=shop password=§ sslmode=disable"),
        ("odbc", "Server=db;User Id=sa;Pwd=§;Encrypt=true"),
        ("go-env-dump", "Env:[]EnvVar{EnvVar{Name:DB_PASSWORD,Value:§,ValueFrom:nil,},}"),
        ("json-number", '{"password":"§","port":1}'),
        ("json-with-escapes", '{"password":"§"}'),
        ("env-punctuation", "export MYSQL_PWD=§"),
        ("yaml", "db:\n  password: §  # change me"),
        ("yaml-plain-words", "adminPassword: §"),
        ("yaml-block", "passphrase: |-\n  §\n  §\nport: 1"),
        ("yaml-flow", "db: {user: me, password: §}"),
        ("yaml-in-json", '{"values":"db:\\n  password: §\\n  port: 1\\n"}'),
        ("helm-set", "helm install a b --set auth.rootPassword=§,replicas=2"),
        ("secret-yaml", "apiVersion: v1\ndata:\n  anything: §\nkind: Secret\nmetadata:\n  name: a"),
    ],
)
def test_the_whole_secret_is_masked_and_nothing_else(name, expected):
    assert shown(BY_NAME[name].text) == expected + "\n"


def test_a_log_that_starts_in_the_middle_of_a_key():
    tail = "".join(BY_NAME["pem-journal"].text.splitlines(keepends=True)[2:])
    assert leaks(mask(tail).encode()) == []


def test_the_log_after_a_cut_off_key_is_not_masked():
    log = "the server has started\n" * 6 + "commit " + "3f1b0c5a9e" * 4 + "\n"
    assert mask(BY_NAME["pem-without-end"].text + log).endswith(log)


def test_one_secret_has_one_placeholder_however_it_is_written():
    text = (
        f'password=fake&1\n{{"password":"fake\\u00261"}}\nkind: Secret\ndata:\n  a: {b64("fake&1")}\npassword=other\n'
    )
    first, *same, other = re.findall(r"REDACTED\w+", mask(text))
    assert same == [first, first]
    assert other != first


def test_placeholders_differ_between_bundles_and_are_plain_yaml():
    one, two = (Redactor().text(b"password: fake") for _ in range(2))
    assert one != two
    assert yaml.safe_load(one)["password"].startswith("REDACTED")


def test_bytes_that_are_not_text_pass():
    assert re.fullmatch(
        rb"\xff\x00 password=REDACTED\w+ \xfe\r\n", Redactor().text(b"\xff\x00 password=f\xe4ke \xfe\r\n")
    )
    assert mask("\udcff ü") == "\udcff ü"


def test_threads_share_a_redactor_and_its_counts():
    redactor = Redactor()
    with ThreadPoolExecutor(4) as pool:
        results = set(pool.map(redactor.text, [b"password=fake\ntoken=fake\n" * 500] * 8))
    assert len(results) == 1
    assert redactor.counts == {"password": 4000, "token": 4000}


def test_a_few_lines_of_evidence_do_not_load_hyperscan():
    program = "import sys, bundle.redact as r; print(r.mask('token=fake1234'), 'hyperscan' in sys.modules)"
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert output == "token=REDACTED000000000001 False\n"


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r"ACME-\d+", "order ACME-12 and ACME-3", "order § and §"),
        (r"pin (\d+)", "pin 1234 ok", "pin § ok"),
        (r"(pin) (?P<mask>\d+)", "pin 1234 ok", "pin § ok"),
        (r"pin\s+\S+", "pin\n1234", "pin\n1234"),
        (r"ACME.*", '{"a":"ACME \\"x\\"","b":1}', '{"a":"§","§":1}'),
        (r"[0-9a-f]{6}", "password=fake abcdef", "password=§ §"),
    ],
)
def test_extra_patterns(pattern, text, expected):
    assert shown(text, extra_patterns=[pattern]) == expected


@pytest.mark.parametrize("pattern", ["(unclosed", "a*"])
def test_a_bad_extra_pattern_is_named(pattern):
    with pytest.raises(KubecaseError, match=re.escape(pattern)):
        Redactor(extra_patterns=[pattern])


@pytest.mark.parametrize("name", ["password]", "password'", "password\\", 'password"'])
def test_a_number_under_an_odd_name_leaves_valid_json(name):
    assert json.loads(mask(json.dumps({name: 12345678})))[name].startswith("REDACTED")


def test_a_secret_with_a_quote_in_it_does_not_hide_the_next():
    once = mask('curl -u a:fakeapi_key: secret="fake,1"')
    assert "fake" not in once
    assert mask(once) == once
