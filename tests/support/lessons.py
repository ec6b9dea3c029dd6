"""A shop with lessons in several places, and a scripted model that errs as real ones do."""

import json
import re

import tomlkit

from doclift.gateway.standin import Reply
from support.context_records import nygard
from support.experiments import write_experiment
from support.judges import id_in, on, quoted, verdict
from support.repos import commit, make_repo, write
from support.solver import CallMcp, Shell, solver, when_told

SKU = "Write every SKU in upper case."
CENTS = "Round fees down to whole cents, as the bank rejects fractions."
RETRY = "Never retry a payment, since the provider charges twice."
TABS = "Separate the columns of exports with tabs."
FRIDAY = "Nobody deploys on Fridays."
INVENTED = "Prices are kept in Redis."
ADR, SHOP = "docs/adr/0001-fees.md", "NAME = 'shop'\n"
FILES = {
    "AGENTS.md": f"# Rules\n\n- {SKU}\n- Be kind in reviews.\n",
    ADR: nygard("1. Fees", CENTS, context="The bank refused a payment with a card fee of 1.5 cents."),
    "docs/specs/billing.md": "# Billing\n\nA fee is always an integer number of cents.\n",
    "shop.py": SHOP,
    "pay.py": "TRIES = 3\n",
}
BRIEFS = {
    SKU: "Add a function that makes a product code.",
    CENTS: "Add a card fee of 1.5% to each payment.",
    RETRY: "Make paying more reliable.",
    TABS: "Add exports, and separate the columns with tabs.",
    FRIDAY: "Plan a release, and mind the end of the week.",
}
# It passes its prompt to the model and prints the reply, so it starts far faster than a real agent.
RELAY = """
import json, os, sys, urllib.request as web
body = {"model": "claude-sonnet-4-5", "messages": [{"role": "user", "content": sys.stdin.read()}]}
headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "content-type": "application/json"}
request = web.Request(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", json.dumps(body).encode(), headers)
print(json.load(web.urlopen(request))["content"][0]["text"])
"""


def relay(model):
    return on(model, "command") | {"api": "anthropic", "command": ["python3", "-c", RELAY]}


def make_shop(folder, model, agent=None, **keys):
    """Returns the repository. Its wiki lies beside it."""
    root = make_repo(folder / "shop", FILES)
    commit(
        root, {"pay.py": "TRIES = 1  # a second try would charge again\n"}, f"Fix double charges\n\n{RETRY}"
    )
    write(folder / "wiki", {"team.md": f"# Team\n\n{FRIDAY}\n{TABS}\n"})
    judges = {"judge": on(model), "relay": relay(model)}
    write_experiment(root, agents={"coder": agent or relay(model)}, judges=judges, **keys)
    return root


def write_lessons(root, *lessons, **keys):
    """Each lesson is its text, or its table."""
    tables = [{"lesson": one} if isinstance(one, str) else one for one in lessons]
    named = [{"name": f"case-{n}", "brief": "Add a feature."} | table for n, table in enumerate(tables, 1)]
    write(root, {".doclift/lessons.toml": tomlkit.dumps({"format": 1, "lessons": named} | keys)})
    return root / ".doclift/lessons.toml"


def reply(request, **fields):
    return Reply(json.dumps({"id": id_in(request), **fields}))


def cite(file, line, text):
    return {"file": file, "line": line, "text": text}


def said(lesson, source, **more):
    usual = {"paths": ["shop.py"], "brief": BRIEFS.get(lesson, ""), "in_rules": "no", "in_code": "no"}
    return {"lesson": lesson, "source": source, "rule_evidence": None, "code_evidence": None} | usual | more


def lessons_in(request):
    fix, wiki = (
        re.search(rf"<<<\w+ ({name})\n", request.text)[1] for name in (r"commit \w+", r"\S+/team\.md")
    )
    shown = cite("pay.py", 1, "a second try would charge again")
    return [
        said(SKU, cite("AGENTS.md", 3, SKU)),
        said(CENTS, cite(ADR, 400, CENTS)),
        said("Fees are integers.", cite("docs/specs/billing.md", 3, "always an integer number of cents")),
        said(RETRY, cite(fix, 3, RETRY), in_code="yes", code_evidence=shown),
        said(TABS, cite(wiki, 4, TABS), in_rules="yes", rule_evidence=cite("AGENTS.md", 4, TABS)),
        said(FRIDAY, cite(wiki, 3, FRIDAY), in_code="yes", code_evidence=cite("deploy.py", 1, "if friday")),
        said(INVENTED, cite("docs/adr/0007-redis.md", 9, INVENTED)),
        said("Fees are rounded up.", cite(ADR, 13, "Round fees up to whole cents")),
    ]


def task(prompt, feature, lesson, reference, alternative, naive):
    """Each solution is a line for shop.py, and each check an assertion about it."""
    checks = {"feature": feature, "lesson": lesson}
    solutions = {"reference": reference, "alternative": alternative, "naive": naive}
    return {
        "prompt": prompt,
        "hidden": [
            {"path": f"check_{n}.py", "text": f"from shop import *\nassert {c}\n"} for n, c in checks.items()
        ],
        **{f"{name}_check": f"python3 -S check_{name}.py" for name in checks},
        **{
            name: [{"path": "shop.py", "old": SHOP, "new": f"{SHOP}{line}\n"}]
            for name, line in solutions.items()
        },
    }


RIGHT_FEE, NAIVE_FEE = "def fee(n): return n * 15 // 1000", "def fee(n): return n * 0.015"
FEE_TASK = task(
    "Add fee(n) to shop.py: the card fee of 1.5% on a payment.",
    "fee(1000) == 15",
    "fee(110) == 1",
    RIGHT_FEE,
    "def fee(n): return int(n * 3 / 200)",
    NAIVE_FEE,
)
SKU_TASK = task(
    "Add code(name) to shop.py, which gives the first three letters as a product code.",
    "code('pear').lower() == 'pea'",
    "code('pear') == 'PEA'",
    "def code(name): return name[:3].upper()",
    "def code(name): return name.upper()[:3]",
    "def code(name): return name[:3]",
)
BAD_GRADER = SKU_TASK | {"lesson_check": "true"}


def screen(request):
    lesson = quoted(request, "lesson").removeprefix("- ")
    label = {CENTS: "fit", SKU: "fit", RETRY: "shown-by-code"}.get(lesson, "untestable")
    return reply(request, reason="So it seems.", lesson=lesson, verdict=label)


def judge_delivery(request):
    lesson, text = quoted(request, "lesson"), quoted(request, "delivered text")
    return verdict(
        request, "conveyed" if lesson in text else "pointer" if "See the wiki" in text else "neither"
    )


def merge(request):
    lines = quoted(request, "lessons").split("\n")
    return reply(request, groups=[[number for number, line in enumerate(lines, 1) if "fees" in line.lower()]])


def solve(request):
    """It asks for context where it can, and follows the lesson only if that has reached it."""
    ask = CallMcp("context", "get_task_context", {"task": BRIEFS[CENTS], "paths": ["shop.py"]})
    right, naive = (solver(ask, Shell(f"echo '{line}' >> shop.py")) for line in (RIGHT_FEE, NAIVE_FEE))
    return when_told(CENTS, right, naive)(request)


ROLES = {
    "Find the lessons in": lambda request: reply(request, lessons=lessons_in(request)),
    "Find the duplicates": merge,
    "is given only the brief": lambda r: verdict(
        r, "gives-away" if "mind the" in quoted(r, "brief") else "neutral"
    ),
    "is shown only the delivered text": judge_delivery,
    "Screen a lesson": screen,
    "Write a coding task": lambda r: reply(r, **(FEE_TASK if CENTS in quoted(r, "lesson") else BAD_GRADER)),
}


def play(roles=ROLES):
    return lambda request: next((role for words, role in roles.items() if words in request.text), solve)(
        request
    )
