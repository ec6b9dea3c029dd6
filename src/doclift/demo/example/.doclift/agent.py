"""The least that can be called a coding agent: one model call, which adds one function to one file.

doclift starts it in the workspace, with the task on standard input and the gateway in OPENAI_BASE_URL.
"""

import json
import os
import re
import sys
from pathlib import Path
from urllib.request import Request, urlopen


def complete(question, opening):
    """The model's answer, which is made to begin with `opening`."""
    body = {
        "model": os.environ["DOCLIFT_MODEL"],
        "messages": [{"role": "user", "content": question}, {"role": "assistant", "content": opening}],
        "temperature": 0.7,
        "max_tokens": 64,
        "stop": ["\n\n", "```"],
    }
    headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "Content-Type": "application/json"}
    request = Request(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", json.dumps(body).encode(), headers)
    with urlopen(request) as response:
        text = json.load(response)["choices"][0]["message"]["content"]
    return opening + text.removeprefix(opening)  # some servers repeat the opening, and some do not


task = sys.stdin.read().strip()
wanted = re.search(r"`(?P<signature>\w+\(.*?\))` to (?P<file>\S+\.py)", task)
if not wanted:
    sys.exit("This agent understands only tasks that say: Add `name(arguments)` to file.py.")
path, rules = Path(wanted["file"]), Path("AGENTS.md")
source = path.read_text()

# So small a model heeds what it read last, so the rules come after the task.
question = f"{path}:\n```python\n{source}```\n\n{task}"
if rules.exists():
    question += f"\n\n{rules.read_text(errors='replace').strip()}"

# Left to itself it would rewrite the file, badly. It is handed the first line, and writes the body.
answer = complete(question, opening=f"```python\ndef {wanted['signature']}:")
function = answer.removeprefix("```python\n").rstrip()
path.write_text(f"{source}\n\n{function}\n")
print(function)
