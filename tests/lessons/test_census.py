from itertools import combinations
from pathlib import Path

from support.experiments import write_experiment
from support.lessons import ADR, CENTS, FRIDAY, RETRY, SKU, TABS, cite, relay, reply, said
from support.repos import commit, git, make_repo

from doclift.gateway.standin import Reply
from doclift.records.quote import Quote
from doclift.sheets import read_sheet
from doclift.studies.lessons.census import documents, merging
from doclift.studies.lessons.census.documents import Corpus, CorpusDocument, chunks_of
from doclift.studies.lessons.census.result import LessonMention

CENSUS = ("lessons", "census", "--docs", "../wiki", "--yes")


def test_counts_rest_on_verified_quotes_and_a_blocked_question_is_resumed(shop, model, roles, doclift):
    merge, roles["Find the duplicates"] = roles["Find the duplicates"], lambda _: Reply("I would rather not.")
    partial = doclift(*CENSUS, "--json", status=3)
    assert (partial["total"], list(partial["unanswered"])) == (6, ["duplicates 1"])
    run, asked = Path(partial["run"]), len(model.requests)
    (run / "lessons.toml").write_text("# mine")

    roles["Find the duplicates"] = merge
    census = doclift(*CENSUS, "--sample", 3, "--json")
    assert (census["run"], len(model.requests)) == (str(run), asked + 1)
    assert (run / "lessons-edited-1.toml").read_text() == "# mine"
    assert {x["lesson"]: (x["in_rules"], x["written"], x["in_code"]) for x in census["lessons"]} == {
        SKU: ("yes", "rules-file", "no"),
        CENTS: ("no", "decision-record", "no"),
        RETRY: ("no", "commit", "yes"),
        TABS: ("unknown", "outside", "no"),  # its rule was invented
        FRIDAY: ("no", "outside", "unknown"),  # and so was its code
    }
    assert [(sum(counts.values()), "unknown" in counts) for counts in census["counts"].values()] == [
        (5, True)
    ] * 3
    sku, cents = census["lessons"][:2]
    assert (sku["rule"], cents["cited"]) == (f"- {SKU}", [f"{ADR}:13", "docs/specs/billing.md:3"])
    assert [row["name"] for row in read_sheet(run / "sample.csv", ["name"])] == census["sample"]
    assert len(set(census["sample"])) == 3
    assert "This is a model's opinion" in doclift("report", run)


def test_what_is_read_of_several_repositories(shop, model, roles, doclift, monkeypatch):
    other = make_repo(shop.parent / "other", {"CLAUDE.md": f"{SKU}\n"})
    with monkeypatch.context() as past:
        past.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        commit(other, {"old.py": "1\n"}, "Fix an old bug")
    commit(other, {"new.py": "1\n"}, "Add a feature")
    fix = commit(
        other, {"new.py": "LIMIT = 2000\n", ".doclift/tasks/a/hidden/t.py": "secret\n"}, "fix: limit"
    )
    (other / "CLAUDE.md").write_text("Not committed.\n")

    def find(request):
        if "CLAUDE.md" not in request.text:
            return reply(request, lessons=[said(SKU, cite("AGENTS.md", 3, SKU))])
        in_diff = said("Keep the limit.", cite(fix, 1, "LIMIT = 2000"), paths=["new.py", "../x", "gone.py"])
        return reply(request, lessons=[said(SKU.lower(), cite("CLAUDE.md", 1, SKU)), in_diff])

    roles["Find the lessons in"] = find
    census = doclift("lessons", "census", ".", other, "--yes", "--json")
    sku, limit = census["lessons"]
    assert sku["cited"] == ["AGENTS.md:3", f"CLAUDE.md:1 in {other}"]
    assert (limit["repo"], limit["paths"], limit["written"]) == (str(other), ["new.py"], "unknown")
    sent = "".join(request.text for request in model.requests)
    assert not [text for text in ("an old bug", "Add a feature", "secret", "Not committed") if text in sent]
    assert git(other, "status", "--short") == "M CLAUDE.md"


def test_bad_input_costs_nothing(shop, model, doclift):
    assert "there is no such folder" in doclift("lessons", "census", "--docs", "nowhere", "--yes", status=2)
    assert "cannot read code" in doclift(*CENSUS, "--agent", "judge", status=2)
    assert "Pass --yes" in doclift("lessons", "census", status=2)
    assert not model.requests


def test_a_budget_that_covers_nothing(shop, model, doclift):
    write_experiment(shop, agents={"coder": relay(model)}, budget_usd=1)
    assert "Not asked yet: 1 question." in doclift(*CENSUS, status=3)
    assert not model.requests


def test_every_line_is_in_one_chunk(monkeypatch):
    monkeypatch.setattr(documents, "CHUNK_CHARACTERS", 100)
    sizes = {"a": 3, "long": 40, "b": 6, "c": 6}
    read = {name: CorpusDocument(name, "spec", ["text"] * size) for name, size in sizes.items()}
    chunks = list(chunks_of(Corpus(None, "", None, read)))
    for name, size in sizes.items():
        parts = [chunk.parts[name] for chunk in chunks if name in chunk.parts]
        assert [line for part in parts for line in part] == [f"{n}| text" for n in range(1, size + 1)]
        assert (len(parts) > 1) == (name == "long")
    assert max(sum(len(line) for part in c.parts.values() for line in part) for c in chunks) <= 100


def test_duplicates_meet_and_merge_across_batches(monkeypatch):
    monkeypatch.setattr(merging, "_BLOCK", 2)
    source = Quote(file="a.md", line=1, text="text")
    a, b, c, d, e = mentions = [LessonMention(lesson=text, repo=None, source=source) for text in "abcde"]
    batches = merging.batches(mentions)
    assert all(any(x in batch and y in batch for batch in batches) for x, y in combinations(mentions, 2))
    assert merging.grouped(mentions, [[c, e], [], [a, e]]) == [[a, c, e], [b], [d]]
