"""What older versions wrote, and what the scripted work of test_real_logs.py does not bring about."""

import copy
import gzip
import hashlib
import json
import random
import sqlite3
from contextlib import closing

import pytest
import zstandard
from support.logs import JUNE, ClaudeLog, deeds, read_logs, save, stamp
from support.repos import make_repo, write

from doclift.actions.logs.find import usual_logs
from doclift.instructions.checkout import open_checkout
from doclift.observe import ObserveOptions, observe
from doclift.spec.rules import RuleSpec

MS = int(JUNE.timestamp() * 1000)


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return make_repo(tmp_path_factory.mktemp("repo"), {"app.py": "", "src/lib.py": ""})


def only(repo, logs):
    [conversation] = read_logs(repo, logs)
    return conversation


def causes(conversation):
    return [problem.cause for problem in conversation.logged.problems]


def input_tokens(conversation):
    return sum(bill.input for bill in conversation.logged.bills.values())


def codex_log(folder, *items, second=0, **meta):
    meta = {"id": "a", "cwd": str(folder), "timestamp": stamp(second), "cli_version": "0.87.0", **meta}
    records = [("session_meta", meta), ("turn_context", {"cwd": str(folder), "model": "gpt-5"})]
    for item in items:
        records.append(("event_msg" if item["type"] == "token_count" else "response_item", item))
    lines = enumerate(records, second)
    return [{"timestamp": stamp(at), "type": kind, "payload": payload} for at, (kind, payload) in lines]


def codex_call(name, arguments, call_id, output="ok"):
    call = {"type": "function_call", "name": name, "arguments": json.dumps(arguments), "call_id": call_id}
    return call, {"type": "function_call_output", "call_id": call_id, "output": output}


def codex_run(command, call_id="c"):
    return codex_call("shell", {"command": ["bash", "-lc", command]}, call_id)


def codex_says(text, role="assistant"):
    return {"type": "message", "role": role, "content": [{"type": "output_text", "text": text}]}


def codex_count(total):
    last = {"input_tokens": 100, "output_tokens": 1}
    info = {"total_token_usage": {"input_tokens": total, "output_tokens": 1}, "last_token_usage": last}
    return {"type": "token_count", "info": info}


def gemini_log(folder):
    shell = {"id": "1", "name": "run_shell_command", "args": {"command": "ls"}, "status": "success"}
    refused = {"id": "2", "name": "write_file", "args": {"file_path": "no.py"}, "status": "cancelled"}
    read = {
        "id": "3",
        "name": "read_file",
        "args": {"absolute_path": f"{folder}/lib.py"},
        "status": "success",
    }
    reply = {"type": "gemini", "model": "gemini-2.5-pro", "tokens": {"input": 100, "output": 1}}
    messages = [
        reply | {"id": "a", "timestamp": stamp(1), "content": "", "toolCalls": [shell, refused, read]},
        reply | {"id": "b", "timestamp": stamp(2), "content": "Done."},
    ]
    folder_hash = hashlib.sha256(str(folder).encode()).hexdigest()
    return {"sessionId": "s", "projectHash": folder_hash, "startTime": stamp(0)}, messages


def opencode_log(folder):
    session = {"id": "ses_1", "directory": str(folder), "version": "1.0.1", "time": {"created": MS}}
    info = {"role": "assistant", "time": {"created": MS}, "modelID": "gpt-5", "tokens": {"input": 100}}
    state = {"status": "completed", "input": {"command": "ls"}, "time": {"start": MS, "end": MS + 1}}
    parts = [{"type": "tool", "tool": "bash", "callID": "1", "state": state}, {"type": "step-finish"}]
    return session, info, [*parts, {"type": "text", "text": "Done."}]


def pi_log(folder, **header):
    call = {"type": "toolCall", "id": "1", "name": "bash", "arguments": {"command": "ls"}}
    never_run = call | {"id": "2", "arguments": {"command": "rm app.py"}}
    nested = {"complete": True, "calls": [{"name": "read", "arguments": {"path": "app.py"}, "status": "ok"}]}
    usage = {"input": 100, "output": 1, "cost": {"total": 0.5}}
    messages = [
        {"role": "user", "content": '<skill name="pelicans" location="/x">\n'},
        {"role": "assistant", "content": [call], "model": "own", "usage": usage},
        {"role": "toolResult", "toolCallId": "1", "nestedCalls": nested},
        {"role": "assistant", "content": [never_run], "stopReason": "aborted"},
        {"role": "bashExecution", "command": "git push"},
        {"role": "assistant", "content": [{"type": "text", "text": "Done."}]},
    ]
    records = [{"type": "message", "timestamp": stamp(at), "message": one} for at, one in enumerate(messages)]
    return [{"type": "session", "id": "s", "cwd": str(folder), "timestamp": stamp(0), **header}, *records]


def copilot_log(folder, version=1):
    request = {"toolCallId": "1", "name": "bash", "arguments": {"command": "ls"}}
    metrics = {"gpt-5": {"requests": {"count": 2}, "usage": {"inputTokens": 100, "outputTokens": 1}}}
    events = [
        ("session.start", {"sessionId": "s", "version": version, "context": {"cwd": str(folder)}}),
        ("assistant.message", {"content": "", "toolRequests": [request]}),
        ("tool.execution_complete", {"toolCallId": "1", "success": True}),
        ("assistant.message", {"content": "Done."}),
        ("session.shutdown", {"modelMetrics": metrics}),
    ]
    return [{"type": kind, "data": data, "timestamp": stamp(at)} for at, (kind, data) in enumerate(events)]


def test_claude_counts_a_reply_once_over_its_lines_copies_and_forks(repo, tmp_path):
    log = ClaudeLog(repo).run("ls")
    log.save(tmp_path / "earlier", "full.jsonl")
    log.answer().save(tmp_path)
    fork = ClaudeLog(repo)
    fork.records = [record | fork.keys for record in log.records]
    fork.run("pwd").answer("Also.").save(tmp_path)
    conversation = only(repo, tmp_path)
    assert deeds(conversation.actions) == ["ran ls", "said Done.", "ran pwd", "said Also."]
    assert [bill.output for bill in conversation.logged.bills.values()] == [10] * 4


@pytest.mark.parametrize("fork_name", ["a.jsonl", "z.jsonl"])
def test_claude_fork_does_not_move_the_calls_that_it_copies(repo, tmp_path, fork_name):
    log = ClaudeLog(repo).run("cd docs")
    log.keys["cwd"] = f"{repo}/docs"
    log.run("cat notes.md").answer().save(tmp_path, "m.jsonl")
    fork = ClaudeLog(repo)
    fork.records = [record | fork.keys for record in log.records]
    fork.save(tmp_path, fork_name)
    assert "read docs/notes.md" in deeds(only(repo, tmp_path).actions)


@pytest.mark.parametrize("where", ["file", "inline", "progress", "file and progress"])
def test_claude_has_kept_subagents_in_three_ways(repo, tmp_path, where):
    log = ClaudeLog(repo).run("ls")
    helper = log.delegate("a1").run("pwd")
    log.answer()
    if "file" in where:
        helper.save(tmp_path)
    for record in helper.records:
        if where == "inline":
            log.records.insert(-2, record | {"agentId": None})
        if "progress" in where:
            data = {"type": "agent_progress", "agentId": "a1", "message": record}
            log.records.insert(-2, {"type": "progress", "data": data})
    log.save(tmp_path)
    conversation = only(repo, tmp_path)
    assert deeds(conversation.actions) == ["ran ls", "ran pwd", "said Done."]
    assert causes(conversation) == []
    assert input_tokens(conversation) == 4000


def test_claude_failed_edits_whole_writes_commands_and_errors(repo, tmp_path):
    log = ClaudeLog(repo).edit("refused.py", failed=True)
    log.call("Write", {"file_path": "app.py", "content": "a\nb\n"}, details={"originalFile": "a\n"})
    log.add("user", {"content": "Base directory for this skill: /skills/pelicans\n\nFish."}, isMeta=True)
    log.add("assistant", {"model": "<synthetic>", "content": [{"type": "text", "text": "API Error"}]})
    actions = only(repo, log.save(tmp_path)).actions
    assert deeds(actions) == ["edited app.py", "used the skill pelicans"]
    assert actions.of_kind("edited")[0].added == ("b",)


def test_codex_fork_repeats_history_with_new_times(repo, tmp_path):
    history = [*codex_run("ls"), codex_count(100), codex_count(100), codex_says("Done."), codex_count(200)]
    save(tmp_path / "a.jsonl", codex_log(repo, *history))
    more = [codex_says("More.", "user"), *codex_run("ls"), codex_count(300)]  # this host repeats its ids
    save(tmp_path / "0.jsonl", codex_log(repo, *history, *more, second=60, id="b", forked_from_id="a"))
    conversation = only(repo, tmp_path)
    assert [deed for deed in deeds(conversation.actions) if "bash" not in deed] == [
        "ran ls",
        "said Done.",
        "ran ls",
    ]
    assert input_tokens(conversation) == 300


def test_codex_failed_patch_commentary_and_missing_subagent(repo, tmp_path):
    patch = {"input": "*** Begin Patch\n*** Add File: a.py\n+x\n*** End Patch"}
    failed = codex_call("apply_patch", patch, "1", "apply_patch verification failed: no such line")
    spawned = codex_call("spawn_agent", {"message": "Help."}, "2", '{"agent_id": "b"}')
    log = codex_log(repo, codex_says("Let me see."), *failed, *spawned, codex_says("Done."))
    conversation = only(repo, save(tmp_path / "a.jsonl", log))
    assert deeds(conversation.actions) == ["said Done."]
    assert causes(conversation) == ["the log of one of its subagents is missing"]


def test_codex_before_lines_had_payloads(repo, tmp_path):
    header = {"id": "a", "timestamp": stamp(0), "instructions": None}
    context = codex_says(f"<environment_context><cwd>{repo}/src</cwd>", "user")
    log = [header, {"record_type": "state"}, context, *codex_run("cat lib.py"), codex_says("Done.")]
    assert deeds(only(repo, save(tmp_path / "a.jsonl", log)).actions)[-2:] == [
        "read src/lib.py",
        "said Done.",
    ]


def test_gemini_document_and_the_lines_that_replace_it(repo, tmp_path):
    header, messages = gemini_log(repo / "src")
    write(
        tmp_path,
        {"session.json": json.dumps(header | {"messages": messages}, indent=2), "settings.json": "{}"},
    )
    expected = ["ran ls", "read src/lib.py", "said Done."]
    assert deeds(only(repo, tmp_path).actions) == expected
    save(
        tmp_path / "session.jsonl", [header, *messages, {"$rewindTo": "a"}, {"$set": {"messages": messages}}]
    )
    conversation = only(repo, tmp_path)
    assert deeds(conversation.actions) == expected
    assert input_tokens(conversation) == 200


def test_opencode_files_export_and_database_are_one_conversation(repo, tmp_path):
    session, info, parts = opencode_log(repo)
    files = {"session/p/ses_1.json": session, "message/ses_1/msg_1.json": info}
    files |= {f"part/msg_1/prt_{number}.json": part for number, part in enumerate(parts)}
    files = {f"storage/{name}": value for name, value in files.items()}
    files["export/a.json"] = {"info": session, "messages": [{"info": info, "parts": parts}]}
    write(tmp_path, {name: json.dumps(value, indent=2) for name, value in files.items()})
    with closing(sqlite3.connect(tmp_path / "opencode.db")) as database, database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("CREATE TABLE session (id, parent_id, directory, version, time_created)")
        database.execute("CREATE TABLE message (id, session_id, time_created, data)")
        database.execute("CREATE TABLE part (id, message_id, data)")
        database.execute("INSERT INTO session VALUES ('ses_1', NULL, ?, '1.2.0', ?)", (str(repo), MS))
        database.execute("INSERT INTO message VALUES ('m', 'ses_1', 0, ?)", (json.dumps(info),))
        database.executemany("INSERT INTO part VALUES (?, 'm', ?)", enumerate(map(json.dumps, parts)))
    for logs in (tmp_path / "storage", tmp_path / "export", tmp_path / "opencode.db", tmp_path):
        conversation = only(repo, logs)
        assert deeds(conversation.actions) == ["ran ls", "said Done."]
        assert input_tokens(conversation) == 100
    assert sorted(path.name for path in tmp_path.iterdir()) == ["export", "opencode.db", "storage"]
    (tmp_path / "storage/part/msg_1/prt_0.json").write_text("{")
    assert causes(only(repo, tmp_path / "storage")) == ["session ses_1 has 1 broken message"]


def test_pi_counts_what_the_agent_ran_and_not_the_user(repo, tmp_path):
    conversation = only(repo, save(tmp_path / "a.jsonl", pi_log(repo)))
    assert deeds(conversation.actions) == ["used the skill pelicans", "ran ls", "read app.py", "said Done."]
    assert observe(open_checkout(str(repo)), [], ObserveOptions([tmp_path])).usage.cost_usd == 0.5


def test_copilot_with_only_totals(repo, tmp_path):
    conversation = only(repo, save(tmp_path / "events.jsonl", copilot_log(repo)))
    assert deeds(conversation.actions) == ["ran ls", "said Done."]
    assert input_tokens(conversation) == 100


def test_an_unknown_version_is_named(repo, tmp_path):
    header, messages = gemini_log(repo)
    logs = [pi_log(repo, version=4), copilot_log(repo, version=2), [header, *messages, {"$undo": "a"}]]
    logs += [ClaudeLog(repo, version="3.0.0").answer().records, codex_log(repo, cli_version="1.0.0")]
    for log in logs:
        [cause] = causes(only(repo, save(tmp_path / "a.jsonl", log)))
        assert "doclift does not know" in cause


@pytest.mark.parametrize(("suffix", "compress"), [("gz", gzip.compress), ("zst", zstandard.compress)])
def test_compressed_logs(repo, tmp_path, suffix, compress):
    lines = ClaudeLog(repo).run("ls").answer().save(tmp_path).read_bytes().splitlines(keepends=True)
    packed = tmp_path / f"a.jsonl.{suffix}"
    packed.write_bytes(b"".join(map(compress, lines)))
    conversation = only(repo, packed)
    assert deeds(conversation.actions) == ["ran ls", "said Done."]
    assert causes(conversation) == []
    packed.write_bytes(packed.read_bytes()[:-20])
    assert causes(only(repo, packed)) == ["it cannot be read: its compression is damaged or cut short"]


def test_lines_that_lose_nothing_are_not_broken(repo, tmp_path):
    log = ClaudeLog(repo).run("echo \ud83d").answer().save(tmp_path)
    text = log.read_text().replace("\n", "", 1).replace("\n", "\r\n\r\n").rstrip()
    log.write_bytes(text.encode("utf-8-sig"))
    conversation = only(repo, log)
    assert deeds(conversation.actions) == ["ran echo ?", "said Done."]
    assert causes(conversation) == []


def test_the_agents_own_variables_name_their_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    places = {
        "CLAUDE_CONFIG_DIR": "projects/p/s/subagents/agent-1.jsonl",
        "CODEX_HOME": "archived_sessions/rollout.jsonl.zst",
        "GEMINI_CLI_HOME": ".gemini/tmp/p/chats/session.json",
        "XDG_DATA_HOME": "opencode/opencode-dev.db",
        "PI_CODING_AGENT_DIR": "sessions/p/a.jsonl",
        "PI_CODING_AGENT_SESSION_DIR": "a.jsonl",
        "COPILOT_HOME": "session-state/s/events.jsonl",
    }
    write(tmp_path, {f"{variable}/{path}": "" for variable, path in places.items()} | {"own.db": ""})
    assert usual_logs({}) == []
    for variable, path in places.items():
        assert usual_logs({variable: str(tmp_path / variable)}) == [tmp_path / variable / path]
    assert usual_logs({"OPENCODE_DB": str(tmp_path / "own.db")}) == [tmp_path / "own.db"]


def slots(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from slots(value[key])


def test_no_value_in_any_place_crashes_it(repo, tmp_path):
    header, messages = gemini_log(repo)
    session, info, parts = opencode_log(repo)
    claude = ClaudeLog(repo).edit("app.py").run("ls")
    claude.delegate("a")
    script = {"type": "custom_tool_call", "name": "exec", "input": r'tools.exec_command({cmd: "\u{"})'}
    logs = [claude.answer().records, pi_log(repo), copilot_log(repo), [header, *messages]]
    logs.append(codex_log(repo, script, *codex_run("ls"), codex_count(1), codex_says("Done.")))
    logs.append([{"info": session, "messages": [{"info": info, "parts": parts}]}])
    values = [
        None,
        True,
        -1,
        1e300,
        float("nan"),
        "",
        "x",
        "/\0",
        "\ud800",
        "0001-01-01",
        [],
        [1],
        {},
        {"a": []},
    ]
    rng = random.Random(0)
    for number in range(1500):
        log = copy.deepcopy(logs[number % len(logs)])
        text = json.dumps(log).replace('"s"', f'"s{number}"').replace('"a"', f'"a{number}"')
        log = json.loads(text.replace("ses_1", f"ses_{number}").replace(str(repo), f"{repo}/{number}"))
        for record in log if number % len(logs) == 0 else ():
            record.update(sessionId=str(number), uuid=f"{number}{record['uuid']}")
        holder, key = rng.choice(list(slots(log)))
        holder[key] = rng.choice(values)
        save(tmp_path / f"{number}.jsonl", log)
    rules = [RuleSpec(name="r", file="AGENTS.md", rule="r", never={"ran": "ls"})]
    found = observe(open_checkout(str(repo)), rules, ObserveOptions([tmp_path], any_folder=True))
    assert found.conversations > 1000
    assert len(found.unreadable) > 400
