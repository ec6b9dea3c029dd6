import pytest
from support.cli import doclift_json
from support.experiments import make_experiment

import doclift


def test_load_run_and_analyse(tmp_path, capsys):
    experiment = doclift.load(make_experiment(tmp_path / "repo", tasks="abc", repeats=2))
    assert (experiment.tasks, experiment.arms, experiment.agents) == (
        ["a", "b", "c"],
        ["without", "with"],
        ["sh"],
    )
    report = doclift.run(experiment, out=tmp_path / "run")
    assert (report.complete, report.comparisons[0].verdict, len(report.trials)) == (True, "helps", 12)
    assert "+kumquat" in (report.path / next(t.patch for t in report.trials if t.arm == "with")).read_text()
    assert doclift.analyse(tmp_path / "run") == report
    assert doclift.analyse(tmp_path / "run", control="with").comparisons[0].verdict == "harms"
    assert report.json["trials"] == doclift_json("report", tmp_path / "run")["trials"]
    assert capsys.readouterr() == ("", "")


def test_bad_input_raises_the_public_error(tmp_path):
    with pytest.raises(doclift.InputError, match="no such experiment"):
        doclift.load(tmp_path / "missing.toml")
