"""`repro mcp`, through the SDK's client over stdio."""

import threading

import anyio
import pytest
from mcp import Client, StdioServerParameters

from harness.mcp.jobs import Jobs
from support.project import COMMAND, eventually, processes_with

RAISES = "import shop\nshop.find('pen')\n"
REPORT = f"shop 1.1\n\n```python\n{RAISES}```\n\n```\nKeyError: 'no shelf holds this item'\n```\n"


@pytest.fixture
def session(repro):
    """A function that runs a conversation with a new server."""

    async def talk(conversation):
        program, *words = COMMAND
        server = StdioServerParameters(
            command=program, args=[*words, "mcp"], cwd=repro.root, env=repro.env
        )
        async with Client(server) as client:
            await conversation(client)

    return lambda conversation: anyio.run(talk, conversation)


async def result(client, tool, progress=None, **arguments):
    """A tool's structured result, after as many calls of `wait` as it takes."""
    done = await client.call_tool(tool, arguments, progress_callback=progress)
    assert not done.is_error, done.content
    if "job" in done.structured_content:
        return await result(client, "wait", progress, job=done.structured_content["job"])
    return done.structured_content


def test_an_agent_goes_from_a_report_to_its_reply(session):
    steps = []

    async def progress(_seconds, _total, message):
        steps.append(message)

    async def conversation(client):
        read = await result(client, "read_report", report=REPORT)
        assert (read["packages"], read["script"]) == ({"shop": "1.1"}, RAISES)

        tried = await result(client, "try_script", script=RAISES, axes={"shop": "1.1"})
        assert (tried["verdict"], tried["failing_line"]) == ("fail", "shop.find('pen')")
        assert "no shelf holds" in (await result(client, "get_log", cell=tried["cell"]))["log"]

        found = await result(client, "triage", progress, report=REPORT, script=RAISES)
        assert found["outcome"] == "reproduced"
        assert {"broke", "fixed"} <= {claim["kind"] for claim in found["claims"]}

        change = await result(client, "compare", cases=[found["name"]], before="1.1", after="1.2")
        assert [pair["outcome"] for pair in change["pairs"]] == ["fixed"]

    session(conversation)
    assert steps


def test_a_client_is_refused_with_a_reason_and_the_server_goes_on(repro, session):
    outside = repro.write("../outside/report.md", REPORT)
    (repro.root / "link").symlink_to(outside.parent)
    refusals = [
        ({"axes": {"shop": str(outside.parent)}}, "cannot come from"),
        ({"axes": {"shop": "./link"}}, "cannot come from"),
        ({"axes": {"shop": f"git+{outside.parent.as_uri()}@main"}}, "cannot come from"),
        ({"axes": {"python": "/usr/bin/python3"}}, "cannot take that value"),
        ({"axes": {"env.PIP_INDEX_URL": "x"}}, "cannot be set"),
        ({"axes": {"python": 3.1}}, "as a string"),
        ({"symptom": {"exeption": "KeyError"}}, "exception"),
        ({"timeout": -1}, "timeout"),
    ]

    async def conversation(client):
        for arguments, says in refusals:
            done = await client.call_tool("try_script", {"script": RAISES, **arguments})
            assert done.is_error, arguments
            assert says in done.content[0].text

        assert not (await result(client, "read_report", report=str(outside)))["script"]
        assert (await client.call_tool("triage", {"report": REPORT, "name": "../x"})).is_error
        for after in (str(outside.parent), "link", "../a.patch", "http://127.0.0.1:9/o/r/pull/1"):
            done = await client.call_tool("compare", {"after": after, "subject": "shop"})
            assert "cannot be a side" in done.content[0].text
        assert (await client.call_tool("wait", {"job": "job-99"})).is_error
        tried = await result(client, "try_script", script=f"open({str(outside)!r})")
        assert "the sandbox does not show" in tried["reason"]

    session(conversation)


def test_the_server_ends_its_work_when_the_client_leaves(session):
    async def conversation(client):
        script = "import subprocess; subprocess.run(['sleep', '876.5'])"
        async with anyio.create_task_group() as group:
            group.start_soon(client.call_tool, "try_script", {"script": script})
            await anyio.to_thread.run_sync(eventually, lambda: processes_with("sleep 876.5"))
            group.cancel_scope.cancel()

    session(conversation)
    eventually(lambda: not processes_with("sleep 876.5"), seconds=20)


def test_slow_work_goes_on_behind_wait():
    may_end = threading.Event()
    jobs = Jobs(seconds_for_a_call=0.01)
    name = jobs.start(lambda _: {"done": may_end.wait(60)})

    async def ignore(*_):
        pass

    assert anyio.run(jobs.wait, name, ignore)["job"] == name
    may_end.set()
    eventually(lambda: anyio.run(jobs.wait, name, ignore) == {"done": True})
