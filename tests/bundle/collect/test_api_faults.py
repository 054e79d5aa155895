import re
import threading
import time

import pytest

from tests.bundle.collect.fake_api import PODS, log_path, page, pod

LINES = [f"2026-01-01T00:00:{number // 10:02}.{number % 10}00000000Z line {number}" for number in range(50)]
LOG = "".join(line + "\n" for line in LINES).encode()


def test_a_throttled_request_waits_as_told_and_succeeds(api, collect):
    times = []

    def busy_once(request):
        times.append(time.monotonic())
        if len(times) == 1:
            return request.answer({"message": "Too many requests"}, 429, [("Retry-After", "1")])
        return request.answer(page([{"metadata": {"name": "settings", "namespace": "shop"}}]))

    api.routes["/api/v1/configmaps"] = busy_once
    result = collect()
    assert (result.names("ConfigMap"), result.codes) == (["settings"], set())
    assert times[1] - times[0] >= 1


def test_endless_throttling_is_a_gap_and_proves_nothing_absent(api, collect):
    api.routes["/api/v1/configmaps"] = lambda request: request.answer({}, 429, [("Retry-After", "0")])
    result = collect()
    assert list(result.gaps("throttled")) == ["configmaps"]
    assert not result.bundle.listed("ConfigMap")
    assert result.bundle.listed("Pod")


@pytest.mark.parametrize("offered", ["renewed", ""])
def test_an_expired_page_token_neither_loses_nor_repeats_objects(api, collect, offered):
    first, second = ({"metadata": {"name": name, "namespace": "shop"}} for name in ("first", "second"))
    tokens = iter(["expired", "renewed"])

    def configmaps(request):
        match request.query.get("continue"):
            case None:
                request.answer(page([first], next(tokens)))
            case "expired":
                request.answer({"message": "too old", "metadata": {"continue": offered}}, 410)
            case "renewed":
                request.answer(page([second]))

    api.routes["/api/v1/configmaps"] = configmaps
    result = collect()
    assert (result.names("ConfigMap"), result.codes) == (["first", "second"], set())
    assert result.unpacked.count(b'"name":"first"') == 1
    assert result.bundle.listed("ConfigMap")


def test_a_cut_page_is_asked_for_again(api, collect):
    cuts = iter([20, None])
    body = page([{"metadata": {"name": "settings", "namespace": "shop"}}])
    api.routes["/api/v1/configmaps"] = lambda request: request.answer(body, cut_after=next(cuts))
    assert collect().names("ConfigMap") == ["settings"]


def since(request):
    return b"".join(line for line in LOG.splitlines(True) if line[:19] >= request.query["sinceTime"].encode()[:19])


def test_a_log_that_is_cut_resumes_where_it_stopped(api, collect):
    cuts = iter([1, LOG.index(b"line 23"), None])
    api.routes[PODS] = page([pod("web")])
    api.routes[log_path("web")] = lambda request: request.answer(since(request), cut_after=next(cuts))
    result = collect("--since", "50y")
    assert (result.lines(pod="web"), result.codes) == (LINES, set())


def test_a_log_that_is_always_cut_keeps_its_whole_lines_and_says_so(api, collect):
    api.routes[PODS] = page([pod("web")])
    api.routes[log_path("web")] = lambda request: request.answer(
        since(request), cut_after=since(request).index(b"ne 23")
    )
    result = collect("--since", "50y")
    assert result.lines(pod="web") == LINES[:23]
    assert list(result.gaps("log-cut")) == ["log of shop/web/app"]


LONG = [f"2026-01-01T00:00:00.{number:09}Z line {number}" for number in range(1, 10_000)]
AS_FILE = "".join(re.sub("0*Z ", "Z stdout F ", line) + "\n" for line in LONG).encode()


@pytest.mark.parametrize(
    ("answer", "whole_reads"),
    [
        ({"body": AS_FILE}, 0),
        ({"body": AS_FILE, "cut_after": AS_FILE.index(b"line 5001")}, 1),
        ({"body": AS_FILE.replace(b"line", b"another run's line")}, 1),
        ({"body": {}, "status": 403}, 1),
        ({"body": {}, "status": 404}, 1),
    ],
    ids=["same", "cut", "different", "forbidden", "absent"],
)
def test_a_long_log_is_the_same_whether_or_not_its_file_is_readable(api, collect, answer, whole_reads):
    whole = "".join(line + "\n" for line in LONG).encode()
    api.routes[PODS] = page([pod("web")])
    api.routes[log_path("web")] = lambda request: request.answer(whole[: int(request.query.get("limitBytes", 1e9))])
    api.routes["/api/v1/nodes/a/proxy/logs/pods/shop_web_1/app/0.log"] = lambda request: request.answer(**answer)
    result = collect("--since", "50y")
    assert [re.sub("0*Z", "Z", line) for line in result.lines(pod="web")] == [re.sub("0*Z", "Z", line) for line in LONG]
    assert sum(path == log_path("web") and "limitBytes" not in query for path, query in api.requests) == whole_reads
    assert result.codes == set()


def test_the_kubelets_error_message_is_a_gap_and_not_a_log(api, collect):
    api.routes[PODS] = page([pod("web")])
    api.routes[log_path("web")] = b"unable to retrieve container logs for containerd://0123"
    result = collect()
    assert not result.logs(pod="web")
    assert "unable to retrieve" in result.gaps("log-unavailable")["log of shop/web/app"].message


def test_a_log_in_the_nodes_zone_and_in_no_encoding_is_kept_in_utc(api, collect):
    api.routes[PODS] = page([pod("web")])
    api.routes[log_path("web")] = b"2026-01-01T01:30:00.5+02:00 caf\xe9\n"
    assert collect().text(pod="web").startswith("2025-12-31T23:30:00.5Z caf")


def test_a_log_that_stalls_does_not_outlast_the_time_limit(api, collect):
    over = threading.Event()

    def stall(request):
        request.answer(LOG, cut_after=100)
        over.wait(60)

    api.routes[PODS] = page([pod("web")])
    api.routes[log_path("web")] = stall
    result = collect("--timeout", "2s")
    over.set()
    assert (result.exit_code, result.manifest["partial"], result.names("Pod")) == (0, True, ["web"])
    assert "time limit of 2 s. Not finished: logs: 1." in result.gaps("stopped")["collection"].message


def test_an_api_group_that_does_not_answer_causes_only_one_timeout(api, collect, monkeypatch):
    monkeypatch.setattr("bundle.collect.api.pages._PAGE_SECONDS", 1)
    kinds = [{"name": f"k{n}s", "kind": f"K{n}", "verbs": ["list"]} for n in range(20)]
    api.routes["/apis"] = {"groups": [{"name": "silent.test", "versions": [{"version": "v1"}]}]}
    api.routes["/apis/silent.test/v1"] = {"resources": kinds}
    api.routes |= {f"/apis/silent.test/v1/{kind['name']}": lambda request: None for kind in kinds}
    api.routes[PODS] = page([pod("web")])
    api.routes[log_path("web")] = LOG
    result = collect()
    assert (len(result.gaps("api-error")), result.codes, result.lines(pod="web")) == (20, {"api-error"}, LINES)
    assert sum(path.startswith("/apis/silent.test/v1/") for path, _ in api.requests) <= 4


def test_an_unhealthy_server_that_lists_nothing_still_gives_its_health(api, collect):
    api.routes["/readyz"] = lambda request: request.answer(b"[-]etcd failed: reason withheld\n", 500)
    for path in (PODS, "/api/v1/nodes", "/api/v1/configmaps"):
        api.routes[path] = lambda request: request.answer({"message": "etcdserver: request timed out"}, 500)
    result = collect("--strict")
    assert result.exit_code == 1
    assert b"[-]etcd failed" in result.bundle.api_documents["/readyz"]()
    assert set(result.gaps("api-error")) == {"pods", "nodes", "configmaps"}


def test_without_etcd_the_objects_come_from_the_servers_cache(api, collect):
    def pods(request):
        version, token = (request.query.get(key) for key in ("resourceVersion", "continue"))
        if (version, token) == ("0", None):
            request.answer(page([pod("web")], "next"))
        elif (version, token) == (None, "next"):
            request.answer(page([pod("db")]))
        else:
            request.answer({"message": "etcdserver: request timed out"}, 500)

    api.routes["/readyz"] = lambda request: request.answer(b"[+]ping ok\n[-]etcd failed: reason withheld\n", 500)
    api.routes |= {PODS: pods, log_path("web"): LOG, log_path("db"): LOG}
    result = collect()
    assert (result.codes, sorted(result.names("Pod"))) == ({"api-stale"}, ["db", "web"])


def test_rejected_credentials_give_a_one_line_error(api, collect):
    api.routes["/version"] = lambda request: request.answer({"message": "Unauthorized"}, 401)
    result = collect()
    assert (result.exit_code, result.said.count("\n"), result.path.exists()) == (2, 1, False)
    assert "Log in again" in result.said


def test_a_redirect_is_not_followed(api, collect):
    api.routes["/api/v1/configmaps"] = lambda request: request.answer(b"", 302, [("Location", "/elsewhere")])
    assert list(collect().gaps("api-error")) == ["configmaps"]
    assert "/elsewhere" not in dict(api.requests)
