import pytest

from doclift.gateway.recorder import Recorder
from doclift.gateway.wire import anthropic, chat, gemini, responses
from doclift.records.transcript import Exchange, Part

TOOLS = [Part(role="system", text="You code."), Part(role="system", kind="tool_definition", tool="shell")]


def user(text):
    return Part(role="user", text=text)


def said(text):
    return Part(role="assistant", text=text)


def call(id_):
    return Part(role="assistant", kind="tool_call", tool="shell", text="{}", call_id=id_)


def result(id_):
    return Part(role="tool", kind="tool_result", tool="shell", text="ok", call_id=id_)


def record(*exchanges):
    """Each is a request and its reply, and perhaps a label. One without a reply failed."""
    recorder = Recorder()
    for request, reply, *label in exchanges:
        recorder.add(Exchange(fault=None if reply else "provider-error"), request, reply, *label)
    return recorder.transcript()


def threads(transcript):
    return [exchange.thread for exchange in transcript.exchanges]


def test_history_is_stored_once_and_words_sent_twice_show_twice():
    first = [*TOOLS, user("Go on")]
    transcript = record((first, [said("Done. ")]), ([*first, said("Done."), user("Go on")], [said("Yes")]))
    assert [exchange.sent for exchange in transcript.exchanges] == [[0, 1, 2], [2]]
    assert threads(transcript) == [0, 0]


def test_a_title_call_and_subagents_have_threads_of_their_own():
    main, sub = [*TOOLS, user("Fix it")], [*TOOLS, user("Look")]
    transcript = record(
        ([user("Name this"), user("Fix it")], [said("A title")]),
        (main, [call("a")]),
        (sub, [call("b")]),
        (sub, [call("c")]),
        ([*sub, call("b"), result("b")], [said("Seen")]),
        ([*sub, call("c"), result("c")], [said("Seen")]),
        ([*main, call("a"), result("a")], [said("Fixed")]),
    )
    assert threads(transcript) == [1, 0, 2, 3, 2, 3, 0]


def test_a_fork_is_told_apart_by_the_agents_label():
    main = [*TOOLS, user("Fix it")]
    later = [*main, call("a"), result("a")]
    assert threads(
        record((main, [call("a")], "p"), (later, [said("Hi")], "q"), (later, [said("Hi")], "p"))
    ) == [0, 1, 0]


def test_a_retry_and_a_compaction_stay_in_their_thread():
    main = [*TOOLS, user("Fix it")]
    transcript = record(
        (main, []),
        (main, [call("a")]),
        ([*main, call("a"), result("a"), user("Sum up")], [said("So far")]),
        ([*TOOLS, user("Earlier: so far")], [said("Fixed")]),
    )
    assert threads(transcript) == [0, 0, 0, 0]
    assert transcript.exchanges[1].sent == []


READ = {"name": "read", "arguments": '{"path":"a"}'}
CONVERSATIONS = {
    anthropic: {
        "system": [{"type": "text", "text": "Be brief."}],
        "messages": [
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": "1", "name": "read", "input": {"path": "a"}}],
            },
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "1", "content": 'say "a"\n'}],
            },
        ],
    },
    chat: {
        "messages": [
            {"role": "developer", "content": "Be brief."},
            {"role": "assistant", "content": None, "tool_calls": [{"id": "1", "function": READ}]},
            {"role": "tool", "tool_call_id": "1", "content": 'say "a"\n'},
        ]
    },
    responses: {
        "instructions": "Be brief.",
        "input": [
            {"type": "function_call", "call_id": "1"} | READ,
            {
                "type": "function_call_output",
                "call_id": "1",
                "output": [{"type": "input_text", "text": 'say "a"\n'}],
            },
        ],
    },
    gemini: {
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            {
                "role": "model",
                "parts": [{"functionCall": {"id": "1", "name": "read", "args": {"path": "a"}}}],
            },
            {
                "parts": [
                    {"functionResponse": {"id": "1", "name": "read", "response": {"output": 'say "a"\n'}}}
                ]
            },
        ],
    },
}


@pytest.mark.parametrize("wire", CONVERSATIONS)
def test_every_protocol_gives_the_same_parts(wire):
    assert record((wire.sent(CONVERSATIONS[wire]), [])).parts == [
        Part(role="system", text="Be brief."),
        Part(role="assistant", kind="tool_call", tool="read", text='{"path": "a"}', call_id="1"),
        Part(role="tool", kind="tool_result", tool="read", text='say "a"\n', call_id="1"),
    ]
