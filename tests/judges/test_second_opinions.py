import csv
import io
import shutil

import pytest
from support.cli import doclift, doclift_json
from support.experiments import make_experiment, outcomes, run
from support.judges import KEYS, judge_by, on, quoted, verdict

from doclift.gateway.standin import Reply, StandIn

CHECK = {
    "name": "sound",
    "judge": {
        "by": "first",
        "question": "Sound?",
        "labels": {"yes": "It is.", "no": "It is not."},
        "pass": ["yes"],
    },
}
# The textbook's 50 grant proposals, [[20, 5], [10, 15]], in fifths: 70% agree, 50% by chance, kappa 0.4.
TABLE = [("yes", "yes")] * 4 + [("yes", "no")] + [("no", "yes")] * 2 + [("no", "no")] * 3
ARMS = {"without": {"env": {"SIDE": "0"}}, "primed-9": {"env": {"SIDE": "1"}}}
ANSWERS = 'echo "=plan $(( $(cat) * 2 + SIDE ))"'


def rating(answer, rater):
    return TABLE[int(answer.split()[-1])][rater]


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    root = tmp_path_factory.mktemp("judged")
    first = StandIn(lambda request: verdict(request, rating(quoted(request), 0)))
    with first, StandIn(judge_by({})) as second:
        tasks = {f"t{n}": {"prompt": str(n), "checks": [CHECK]} for n in range(5)}
        path = make_experiment(
            root,
            ANSWERS,
            tasks=tasks,
            arms=ARMS,
            judges={"first": on(first), "second": on(second)},
            retries=0,
        )
        yield run(path, env=KEYS | {"DOCLIFT_CACHE": str(tmp_path_factory.mktemp("cache"))}), second


@pytest.fixture
def folder(judged, tmp_path):
    return shutil.copytree(judged[0]["run"], tmp_path / "run")


def assert_textbook(report, rater):
    (found,) = report["agreement"]
    assert (found["rater"], found["items"], found["agreement"]) == (rater, 10, 0.7)
    assert found["kappa"] == pytest.approx(0.4)
    assert (found["labels"], found["confusion"]) == (["no", "yes"], [[3, 2], [1, 4]])


def test_a_second_judge_gives_the_textbooks_kappa_and_changes_no_outcome(judged, folder):
    before, second = judged
    second.script = lambda r: Reply("Hm.") if quoted(r).endswith("7") else verdict(r, rating(quoted(r), 1))
    command = ("agreement", folder, "--judge", "second", "--yes")
    assert doclift_json(*command, env=KEYS, status=3)["agreement"][0]["items"] == 9
    second.script = lambda request: verdict(request, rating(quoted(request), 1))
    assert_textbook(doclift_json(*command, env=KEYS), "second")
    assert len(second.requests) == 11
    after = doclift_json("report", folder)
    assert_textbook(after["judges"], "second")
    assert (outcomes(after), after["exploratory"]) == (outcomes(before), False)
    assert after["spend_usd"] > before["spend_usd"]


def blind_rows(folder):
    doclift("agreement", folder, "--write", folder.parent / "blind.csv")
    return list(csv.DictReader(io.StringIO((folder.parent / "blind.csv").read_text())))


def test_a_person_labels_a_blind_sheet_in_a_spreadsheet(folder, tmp_path):
    rows = blind_rows(folder)
    assert list(rows[0]) == ["id", "label", "question", "choices", "task", "answer"]
    assert {row["label"] for row in rows} == {""}
    assert all(row["answer"].startswith("'=") for row in rows)
    assert [row["id"] for row in rows] == sorted(row["id"] for row in rows)
    with (tmp_path / "filled.csv").open("w", encoding="utf-16", newline="") as file:
        saved = [
            [row["id"], rating(row["answer"], 1).title() + " ", row["choices"]] for row in reversed(rows)
        ]
        csv.writer(file, delimiter=";").writerows([["My labels"], [], ["ID", "Label", "choices"], *saved])
    assert_textbook(
        doclift_json("agreement", folder, "--read", tmp_path / "filled.csv", "--rater", "me"), "me"
    )
    assert "0.40" in doclift("report", folder).stdout
    assert (
        "may hold labels" in doclift("agreement", folder, "--write", tmp_path / "filled.csv", status=2).stderr
    )


def test_a_bad_sheet_names_its_row_and_stores_nothing(folder, tmp_path):
    id, sheet = blind_rows(folder)[0]["id"], tmp_path / "filled.csv"
    for rows, message in [
        (f"{id},yess", 'row 2, label: "yess" is not among the choices'),
        (f"{id},yes\nx1,no", 'row 3, id: "x1" is not among'),
        (f"{id},yes\n{id},no", "in an earlier row"),
    ]:
        sheet.write_text(f"id,label\n{rows}\n")
        assert message in doclift("agreement", folder, "--read", sheet, status=2).stderr
    assert not (folder / "opinions").exists()
