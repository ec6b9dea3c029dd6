import json

import pytest
from support.model import PROTOCOLS, ask

from doclift.gateway.standin import Call, Reply

every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)


@every_protocol
@pytest.mark.parametrize("stream", [True, False])
def test_a_reply_is_recorded_as_it_was_billed(serve, protocol, stream):
    reply = Reply("Grüße 🙂", [Call("read", {"path": "a"}), Call("read", {"path": "b"})], model="m1-2030")
    with serve(reply, protocol=protocol) as (model, channel):
        assert ask(channel, protocol, stream=stream).status == 200
    transcript = channel.transcript()
    (exchange,) = transcript.exchanges
    text, *calls = (transcript.parts[at] for at in exchange.received)
    assert text.text == "Grüße 🙂"
    assert [(call.tool, json.loads(call.text)) for call in calls] == [
        (c.name, c.arguments) for c in reply.calls
    ]
    assert [transcript.parts[at].text for at in exchange.sent] == ["Hello"]
    assert (exchange.requested_model, exchange.model, exchange.fault) == ("m1", "m1-2030", None)
    assert transcript.usage.model_copy(update={"cost_usd": None}) == model.billed
