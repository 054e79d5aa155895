"""`kubecase mcp` as a process, through the SDK's own client."""

import json
import sys
from pathlib import Path

import anyio.from_thread
import pytest
from mcp import Client, StdioServerParameters

from analyzers.assistant.paging import MOST_CHARACTERS

SAMPLE = Path(__file__).parents[3] / "samples/lab-broken/input.tar.gz"
PROGRAM = Path(sys.executable).with_name("kubecase")
SECRET = "tr0ub4dor3xQ9"
OBJECTS = f"""
apiVersion: v1
kind: Secret
metadata: {{name: vault, namespace: mill}}
stringData: {{anything: {SECRET}}}
"""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    extra = tmp_path_factory.mktemp("mcp")
    (extra / "vault.yaml").write_text(OBJECTS)
    lines = [
        f"2026-01-01T00:00:00Z ERROR spindle {number} password={SECRET} {'wide ' * 80}" for number in range(1, 301)
    ]
    (extra / "mill.log").write_text("\n".join([*lines, "2026-01-01T00:00:00Z ERROR " + "endless " * 20_000]) + "\n")
    server = StdioServerParameters(command=str(PROGRAM), args=["mcp", str(SAMPLE), "vault.yaml", "mill.log"], cwd=extra)
    with (
        anyio.from_thread.start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        yield portal, client


@pytest.fixture
def ask(session):
    portal, client = session

    def call(tool, **arguments):
        result = portal.call(client.call_tool, tool, arguments)
        if result.is_error:
            return result.content[0].text
        text = json.dumps(result.structured_content, ensure_ascii=False)
        assert len(text) < 1.1 * MOST_CHARACTERS and SECRET not in text and "REDACTED00000" not in text
        return result.structured_content

    return call


def test_every_tool_is_read_only_and_described(session):
    portal, client = session
    tools = portal.call(client.list_tools).tools
    assert {"findings", "object", "logs", "grep", "timeline", "changes", "dependencies", "peers"} <= {
        tool.name for tool in tools
    }
    assert all(tool.annotations.read_only_hint and tool.description for tool in tools)


def test_from_a_complaint_to_the_cause_its_object_and_its_log(ask):
    answer = ask("findings", about="broken/crash")
    cause = ask("finding", id=answer["items"][0]["id"])
    assert answer["verdict"] == "fault" and cause["subjects"][0] == "broken/Deployment/crash" and cause["remedy"]
    assert "kind: Deployment" in ask("object", name=cause["subjects"][0])["items"]
    found = next(
        item for item in ask("grep", pattern="APP.CONF is missing", pod="crash")["items"] if "logs/" in item["place"]
    )
    path, line = found["place"].rsplit(":", 1)
    assert path in [log["path"] for log in ask("logs", pod="crash")["items"]]
    assert ask("logs", path=path, line=int(line))["items"][0] == {"line": int(line), "text": found["text"]}
    assert any(entry["kind"] == "restart" for entry in ask("timeline", pod="crash", since="1h")["items"])
    assert "failing" in {pod["health"] for pod in ask("objects", kind="pods", namespace="broken")["items"]}
    assert all(change["place"] for change in ask("changes")["items"])


def test_dependencies_and_peers(ask):
    needed = {item["name"]: item for item in ask("dependencies", name="broken/pod/db")["items"]}
    assert needed["broken/PersistentVolumeClaim/data"]["health"] == "failing"
    assert [
        item["name"] for item in ask("dependencies", name="broken/pvc/data")["items"] if "needed by" in item["relation"]
    ] == ["broken/Pod/db"]
    assert [pod["health"] for pod in ask("peers", name="shop/deploy/web")["items"]] == ["healthy", "healthy"]
    assert all(item["place"] for item in ask("peers", name="node/node2")["items"])


@pytest.mark.parametrize(
    ("tool", "arguments"), [("grep", {"pattern": "spindle"}), ("logs", {"path": "mill.log", "line": 1})]
)
def test_pages_join_up_without_loss(ask, tool, arguments):
    texts, offset = [], 0
    while offset is not None:
        answer = ask(tool, **arguments, offset=offset)
        texts += [item["text"] for item in answer["items"]]
        offset = answer["next_offset"]
    assert [text.split()[3] for text in texts[:300]] == [str(number) for number in range(1, 301)]
    assert all(text.endswith("[…]") for text in texts[300:])


def test_a_secret_has_the_same_placeholder_in_every_answer(ask):
    [held] = [line.split()[-1] for line in ask("object", name="mill/secret/vault")["items"] if "anything" in line]
    assert f"password={held} " in ask("grep", pattern="spindle 7 ")["items"][0]["text"]
    assert ask("grep", pattern=SECRET[:6])["items"] == []


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("object", {"name": "nobody"}, "nothing called nobody"),
        ("object", {"name": "web"}, "shop/Deployment/web"),
        ("logs", {"path": "missing.log"}, "no log at"),
        ("grep", {"pattern": "("}, "not a regular expression"),
        ("timeline", {"since": "lately"}, "since takes a time"),
        ("findings", {"offset": -1}, "cannot be negative"),
    ],
)
def test_a_wrong_call_says_what_to_do(ask, tool, arguments, message):
    assert message in ask(tool, **arguments)
