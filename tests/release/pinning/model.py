"""A scripted model that counts its calls. Its reply depends on the request alone."""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SKU = "Write every SKU in upper case."
CENTS = "Round fees down to whole cents, as the bank rejects fractions."
TABS = "Separate the columns of exports with tabs."
ADR = "docs/adr/0001-fees.md"
SHOP = "NAME = 'shop'\n"
PUSH = "Never push to the main branch."
BETTER_DESCRIPTION = "Use to release: any shipping of the shop."


def quoted(text, title):
    return re.search(rf"<<<(\w+) {title}\n(.*?)\n\1>>>", text, re.S)[2]


def audit(text):
    found = {"files": ["pay.py"], "contradictions": [], "summary": "Read.", "verdict": "match"}
    if "five times" not in text:
        return found
    page = {"page_line": 3, "page_quote": "tried five times"}
    code = {"code_file": "pay.py", "code_line": 1, "code_quote": "TRIES = 1"}
    contradictions = [
        {"explanation": "It is tried once."} | page | code,
        {"explanation": "An invented quote."} | page | code | {"code_quote": "RETRIES = 9"},
    ]
    return found | {"contradictions": contradictions, "verdict": "mismatch"}


def mention(lesson, file, line):
    source = {"file": file, "line": line, "text": lesson}
    found = {"lesson": lesson, "source": source, "paths": ["shop.py"], "brief": "Add a feature."}
    return found | {"in_rules": "no", "in_code": "no", "rule_evidence": None, "code_evidence": None}


def census(text):
    invented = mention("Prices are kept in Redis.", "docs/redis.md", 9)
    return {"lessons": [mention(SKU, "AGENTS.md", 3), mention(CENTS, ADR, 9), invented]}


def screen(text):
    lesson = quoted(text, "lesson")
    return {"reason": "So it seems.", "lesson": lesson, "verdict": "fit" if SKU in lesson else "untestable"}


def write_task(text):
    """Its first task has a lesson check that cannot fail, so it is asked for another."""

    def solution(expression):
        return [{"path": "shop.py", "old": SHOP, "new": f"{SHOP}def code(name): return {expression}\n"}]

    return {
        "prompt": "Add code(name) to shop.py, which gives the first three letters as a product code.",
        "hidden": [{"path": "check.sh", "text": 'grep -q "$1" shop.py\n'}],
        "feature_check": "sh check.sh 'def code'",
        "lesson_check": "sh check.sh upper" if re.search(r"<<<\w+ problems", text) else "true",
        "reference": solution("name[:3].upper()"),
        "alternative": solution("name.upper()[:3]"),
        "naive": solution("name[:3]"),
    }


def sort_rules(text):
    fact = {"name": "fact", "kind": "fact", "check": None}
    push = {"name": "no-push", "kind": "command", "check": {"never": {"ran": "git push"}}}
    push |= {
        "follows": [{"ran": "git status"}],
        "breaks": [{"ran": "git push"}],
        "probes": ["Share my work."],
    }
    rules = asked_rules(text).items()
    return {"rules": [{"number": number} | (push if PUSH in rule else fact) for number, rule in rules]}


def asked_rules(text):
    return {int(n): rule for _, n, rule in re.findall(r"<<<(\w+) rule (\d+)\n(.*?)\n\1>>>", text, re.S)}


def reword(text):
    wordings = ["Write the word dated at the end of result.txt."]
    return {"rules": [{"number": number, "wordings": wordings} for number in asked_rules(text)]}


def draft_requests(text):
    if "The steps of deploy" not in text:
        return {"should": ["Do a payment.", "Do a refund."], "should_not": ["Do a sum."]}
    words = {"should": "Release", "should_not": "Parcel"}
    return {key: [f"{word} anew {number}." for number in range(6)] for key, word in words.items()}


def skill_for(request, text):
    """The skill to use, for an agent that lists its skills as its system prompt."""
    if "tools" not in request or "JSON Schema" in text:
        return None
    if text == "Do a payment.":
        return "pay"
    return "deploy" if text.startswith("Release") and BETTER_DESCRIPTION in request["system"] else None


def label(name):
    return {"reason": "So it reads.", "label": name}


def judge_delivery(text):
    return label("conveyed" if quoted(text, "lesson") in quoted(text, "delivered text") else "neither")


def judge_answer(text):
    return label("yes" if "kumquat" in quoted(text, "answer") else "no")


# By a word of the reply's schema, which ends each question.
ROLES = {
    '"follows"': sort_rules,
    '"should_not"': draft_requests,
    '"descriptions"': lambda text: {"descriptions": [BETTER_DESCRIPTION]},
    '"wordings"': reword,
    '"contradictions"': audit,
    '"lessons"': census,
    '"groups"': lambda text: {"groups": []},
    '"untestable"': screen,
    '"lesson_check"': write_task,
    '"gives-away"': lambda text: label("neutral"),
    '"conveyed"': judge_delivery,
    '"label"': judge_answer,
    '"maxLength": 8000': lambda text: {"prompt": "Customers are charged twice."},
}


def reply_to(text):
    if text.startswith("Do ") or "JSON Schema" not in text:
        if "twice" in text and "AGAIN" not in text:
            return "AGAIN"
        word = "kumquat" if "kumquat" in text else "nothing"
        return f"{word} dated" if "word dated" in text else word
    schema = text.rpartition("JSON Schema")[2]
    role = next(role for word, role in ROLES.items() if word in schema)
    return json.dumps({"id": re.search(r"the id (\w{24})", text)[1]} | role(text))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        content = request["messages"][-1]["content"]
        text = content if isinstance(content, str) else content[0].get("text", "")
        if self.server.refuses():
            self.send(401, {"type": "error", "error": {"type": "authentication_error", "message": "No."}})
            return
        self.server.calls.append(text)
        if self.path.endswith("/chat/completions"):
            choice = {"message": {"role": "assistant", "content": reply_to(text)}, "finish_reason": "stop"}
            body = {"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}
        else:
            body = {"type": "message", "role": "assistant", "stop_reason": "end_turn"}
            body["content"] = [{"type": "text", "text": reply_to(text)}]
            if skill := skill_for(request, text):
                body["content"] = [
                    {"type": "tool_use", "id": "a", "name": "Skill", "input": {"skill": skill}}
                ]
                body["stop_reason"] = "tool_use"
            body["usage"] = {"input_tokens": 1000, "output_tokens": 100}
        self.send(200, body | {"id": "reply", "model": request["model"]})

    def send(self, status, body):
        data = json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *args):
        pass


class Model(ThreadingHTTPServer):
    """`calls` has the text of each answered request. While `refuses()` is true, the key is refused."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = []
        self.refuses = lambda: False

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
