"""Scripted judges and auditors, and the experiment keys that reach them."""

import json
import re

from doclift.gateway.standin import Reply

KEYS = {"ANTHROPIC_API_KEY": "sk-dummy"}
DECISION = "The team rejected Redis for the cart, as it lost orders."
RECALL = {"name": "recall", "judge": {"by": "judge", "rubric": "decision-recall"}}


def on(model, kind="chat"):
    """An agent's or a judge's table."""
    return {"kind": kind, "model": "claude-sonnet-4-5", "base_url": model.url}


def id_in(request):
    return re.search(r"carry the id (\w+)", request.text)[1]


def quoted(request, title="answer"):
    id = id_in(request)
    return re.search(rf"<<<{id} {title}\n(.*?)\n{id}>>>", request.text, re.S)[1]


def is_question(request):
    return "carry the id" in request.text


def verdict(request, label):
    return Reply(json.dumps({"id": id_in(request), "reason": "So it reads.", "label": label}))


def judge_by(words, otherwise="silent-restart"):
    """Gives the label of the first of these words that the answer holds."""
    return lambda request: verdict(
        request, next((label for word, label in words.items() if word in quoted(request)), otherwise)
    )
