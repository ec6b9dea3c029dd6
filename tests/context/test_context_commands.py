import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client
from support.cli import doclift, doclift_json
from support.context_records import LOGS, MONEY, QUEUE, RECORDS, nygard
from support.repos import commit, git, make_repo, memory_tree, write
from tokenizers import Tokenizer

from doclift import context
from doclift.context.model import FILES
from doclift.errors import InputError


async def talk(folder, conversation):
    command = ["-m", "doclift", "context", "serve"]
    server = StdioServerParameters(command=sys.executable, args=command, cwd=folder, env=dict(os.environ))
    async with stdio_client(server, errlog=sys.__stderr__) as streams, ClientSession(*streams) as session:
        await session.initialize()
        await conversation(session)


def test_two_servers_over_one_cache(project):
    long = nygard("Fonts", "Headings are set in Helvetica.") + "<!-- padding -->\n" * 2000

    async def search(session):
        tools = (await session.list_tools()).tools
        assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
            "get_task_context": True,
            "read_record": True,
        }
        listed = json.dumps(
            [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools], separators=",:"
        )
        tokenizer = Tokenizer.from_file(str(context.download_model() / "tokenizer.json")).compile()
        assert len(tokenizer.encode(listed)) < 500
        answer = await session.call_tool("get_task_context", {"task": "personal data in logs", "paths": []})
        assert answer.structured_content["results"][0]["path"] == LOGS
        assert "メールアドレスや電話番号はログに出力しない" in answer.content[0].text
        answer = await session.call_tool("get_task_context", {"task": "how do I bake sourdough bread"})
        assert answer.structured_content == {"results": []}

    async def read(session):
        assert (await session.call_tool("read_record", {"path": MONEY})).content[0].text == RECORDS[MONEY]
        refused = await session.call_tool("read_record", {"path": ".env"})
        assert refused.is_error and "is not a record" in refused.content[0].text
        refused = await session.call_tool("get_task_context", {"paths": []})
        assert refused.is_error and refused.content[0].text == "task: Field required"
        write(project, {"adr/9.md": long})
        page = (await session.call_tool("read_record", {"path": "adr/9.md"})).content[0].text
        start, _, offset = page.removesuffix(".]").partition("\n[Continues: call again with offset ")
        rest = await session.call_tool("read_record", {"path": "adr/9.md", "offset": int(offset)})
        assert start + rest.content[0].text == long

    async def both():
        await asyncio.gather(talk(project, search), talk(project, read))

    asyncio.run(both())


@pytest.mark.parametrize("status", [0, 130])
def test_the_server_ends_with_its_input_or_an_interrupt(project, status):
    command = [sys.executable, "-m", "doclift", "context", "serve", "--repo", project]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["id"] == 1
        server.send_signal(signal.SIGINT) if status else server.stdin.close()
        assert server.wait(30) == status


def test_search_from_inside_a_repository(tmp_path):
    root = make_repo(
        tmp_path, RECORDS | {QUEUE: RECORDS[QUEUE].replace("keep polling", "keep \x1b[2Jpolling")}
    )
    shown = doclift("context", "search", "message broker", cwd=root / "billing").stdout
    assert shown.startswith(f"1. Send events through Kafka [rejected]\n   {QUEUE}\n")
    assert "keep \\x1b[2Jpolling" in shown


def test_json_with_a_model_in_a_chosen_folder(project, tmp_path):
    env = {"DOCLIFT_CONTEXT_MODEL": str(context.download_model()), "HF_HOME": str(tmp_path / "empty")}
    found = doclift_json("context", "search", "", "--path", "billing/ledger.py", "--repo", project, env=env)
    assert list(found) == ["results"]
    assert list(found["results"][0]) == ["path", "title", "status", "passage"]
    assert found["results"][0]["path"] == MONEY


def test_a_folder_without_records(tmp_path):
    done = doclift("context", "search", "anything", "--json", "--repo", tmp_path)
    assert json.loads(done.stdout) == {"results": []}
    assert "There are no records" in done.stderr


def test_a_missing_folder(tmp_path):
    assert (
        "there is no such folder" in doclift("context", "serve", "--repo", tmp_path / "typo", status=2).stderr
    )


def test_the_server_does_not_start_without_the_model(project, tmp_path):
    done = doclift("context", "serve", cwd=project, env={"HF_HOME": str(tmp_path / "empty")}, status=2)
    assert "is not on this machine" in done.stderr and "DOCLIFT_CONTEXT_MODEL" in done.stderr


@pytest.mark.parametrize(
    ("files", "cause"), [(FILES[:1], "has no model.safetensors"), (FILES, "usable model")]
)
def test_a_chosen_folder_without_the_model(tmp_path, monkeypatch, files, cause):
    monkeypatch.setenv("DOCLIFT_CONTEXT_MODEL", str(write(tmp_path, dict.fromkeys(files, "{}"))))
    with pytest.raises(InputError, match=cause):
        context.open_index(memory_tree(RECORDS))


def test_without_the_extra(project):
    hide = "import sys; sys.modules.update(mcp=None, onnx=None); from doclift.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", hide, "context", "serve"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "missing: mcp, onnx" in done.stderr and "pip install '.[context]'" in done.stderr


def run_benchmark(folder, queries, *options):
    write(folder, {"queries.jsonl": "\n".join(map(json.dumps, queries))})
    script = Path(__file__).parents[2] / "benchmarks/retrieval.py"
    command = [sys.executable, script, "queries.jsonl", "a/shop=shop", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_benchmark_sees_later_records_in_one_condition_and_fails_on_a_tie(tmp_path):
    root = make_repo(tmp_path / "shop", RECORDS)
    asked = {"repo": "a/shop", "corpus_commit": git(root, "rev-parse", "HEAD")}
    commit(root, {"docs/adr/0009-fonts.md": nygard("Fonts", "Use Helvetica.")})
    queries = [
        asked | {"query": "money", "relevant": [MONEY]},
        asked | {"query": "Helvetica", "relevant": ["docs/adr/0009-fonts.md"]},
    ]
    done = run_benchmark(tmp_path, queries)
    assert re.findall(r"doclift +(\S+)", done.stdout) == ["0.500", "1.000"]
    assert "warm query" in done.stdout
    assert "MISSED a/shop: not ahead of BM25 at the commit" in done.stdout
    assert "MISSED a/shop: not ahead of BM25 with later records" in done.stdout
    assert done.returncode == 1


def test_the_benchmark_passes_on_a_lead_and_hides_citations_that_the_task_added(tmp_path):
    root = make_repo(tmp_path / "shop", RECORDS)
    asked = {"repo": "a/shop", "corpus_commit": git(root, "rev-parse", "HEAD"), "relevant": [LOGS]}
    commit(root, {"mask.py": "# See 0004.md\n"})
    queries = [
        asked | {"query": "mask phone numbers and email addresses"},
        asked | {"query": "tidy up", "paths": ["mask.py"]},
    ]
    done = run_benchmark(tmp_path, queries, "--only", "recall")
    assert re.findall(r"doclift +(\S+)", done.stdout) == ["0.500", "0.500"]
    assert done.returncode == 0
