"""Makes the archives in format-1/studies. Each is made once, by the first release that has its study.

Those of the first release are of commit 3c55f5c. To add one, name it in STUDIES, and from the `tests` folder:

    ../scripts/sealed python -m release.pinning.record NAME ...

Each study ran twice from the same repository, in the real sandbox and through the real gateway, against the
scripted model: once to its end, and once until something stopped it. An archive holds:

    shop/           the repository, its experiment and its agent, with the unfinished run in .doclift/runs
    finished/       the run that nothing stopped
    cache/          for an audit, the verdicts that the finished run left in the cache
    committed/      the files in .doclift that the finished run wrote, for the user to commit
    released.json   the command, the model's calls, and what the release printed and wrote

The folder and the model's address were then replaced by neutral ones, and report.html was left out.
"""

import gzip
import json
import os
import shutil
import signal
import sys
import tarfile
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from release.pinning.additions import CASES, add_checked_rules, add_skills, add_unchecked_rules
from release.pinning.bases import base_name
from release.pinning.command import SYSTEM_PATH, doclift, doclift_json
from release.pinning.model import Model
from release.pinning.shop import agent_table, chat_table, judged, make_shop, write_experiment, write_task
from release.pinning.stored import ARCHIVES, FOLDER, URL, replace_in_files
from support.cli import start
from support.repos import git, write
from support.studies import write_mined_tasks


@dataclass
class Study:
    command: str
    stop: str | None  # a key of STOPPED, unless nothing can stop it
    after: int = 0  # so many answered calls; below zero, so many before the end
    status: int = 0
    tasks: dict = field(default_factory=dict)
    keys: dict = field(default_factory=dict)
    base: tuple = ()  # the names of the experiment file and its tasks folder, if questions have a base
    add: object = lambda shop: None  # puts more into the shop
    commits: tuple = ()  # the files that it writes for the user to commit


STOPPED = {"kill": -signal.SIGKILL, "terminate": 130, "refuse-key": 3, "max-attempts": 3}
TWICE = {"prompt": "Do it, and think twice."}
JUDGED = {"checks": [judged("sound"), judged("clear")]}
PRICED = agent_table(URL) | {"model": "own-model", "price": {"input": 2, "output": 10}}
BY_COST = {"outcome": "cost", "repeats": 3, "checks": [{"name": "no-key", "never": {"added": "sk-"}}]}
USUAL = ("experiment.toml", "tasks")
STUDIES = {
    "compare": Study(
        "run", "kill", 5, tasks={"a": TWICE, "b": TWICE}, keys={"agents": {"coder": PRICED}, "budget_usd": 50}
    ),
    "compare-judged": Study(
        "run", "refuse-key", 2, tasks={"a": JUDGED}, keys={"judges": {"judge": chat_table(URL)}}
    ),
    "compare-stop-early": Study(
        "run", "max-attempts", -2, tasks={"a": {}, "b": {}}, keys={"stop_early": True, "repeats": 12}
    ),
    "prune": Study("prune --file AGENTS.md", "max-attempts", -3, tasks={"a": {}}, keys={"repeats": 4}),
    "audit": Study("audit", "terminate", 2, status=1, base=USUAL),
    "census": Study("lessons census", "refuse-key", 1, base=USUAL),
    "delivery": Study(
        "lessons delivery .doclift/lessons.toml --source rules --source wiki", "terminate", -2, base=USUAL
    ),
    "draft": Study("draft .doclift/lessons.toml", "refuse-key", -1, base=("drafted.toml", "drafted")),
    # The second release.
    "compare-harm": Study(
        "run --fail-on task-harmed", "refuse-key", -2, status=1, tasks={"a": {}}, keys={"control": "with"}
    ),
    "compare-cost": Study("run", "refuse-key", -2, tasks={"a": {}}, keys=BY_COST, add=add_checked_rules),
    "review": Study(
        "review",
        "refuse-key",
        -4,
        tasks={"a": {}},
        add=add_checked_rules,
        commits=("rules.toml", "proved.toml"),
    ),
    "review-free": Study("review --free", None, add=add_checked_rules),
    "rules": Study("rules --write", "refuse-key", 1, add=add_unchecked_rules, commits=("rules.toml",)),
    "rewrite": Study("mine --rewrite --count 3", "refuse-key", 1, add=write_mined_tasks),
    "triggers": Study("triggers --skill pay", "refuse-key", -2, add=add_skills, commits=("triggers.toml",)),
    "triggers-rewrite": Study(
        f"triggers --skill deploy --cases {CASES} --rewrite", "refuse-key", -3, add=add_skills
    ),
}


def lay_out(study, shop, url, **more):
    write_experiment(shop, URL, **study.keys, **more)
    replace_in_files(shop / ".doclift", {URL: url})


def run_until_stopped(study, command, shop, model, calls):
    if study.stop == "max-attempts":
        lay_out(study, shop, model.url, max_attempts=calls)

    def refuses():
        if len(model.calls) < calls or study.stop == "max-attempts":
            return False
        if study.stop != "refuse-key":
            process.send_signal(signal.SIGKILL if study.stop == "kill" else signal.SIGTERM)
            process.wait()
        return True

    model.refuses = refuses
    with start(*command, cwd=shop) as process:
        said = process.communicate()
    assert process.returncode == STOPPED[study.stop], said
    lay_out(study, shop, model.url)


def formats_of(run, kind, scratch):
    """What `report` writes for a finished run, beside its JSON and its page."""
    if kind != "compare":
        return {}
    doclift("report", run, "--csv", scratch / "scorecard.csv")
    return {"csv": (scratch / "scorecard.csv").read_text()}


def record(name, study, folder, scratch, model):
    shop = make_shop(folder / "shop")
    for task, keys in study.tasks.items():
        write_task(shop, task, **keys)
    study.add(shop)
    lay_out(study, shop, model.url)
    shutil.copytree(shop, scratch / "untouched")
    command = [*study.command.split(), "--yes", "--jobs", "1"]

    os.chdir(shop)
    os.environ["DOCLIFT_CACHE"] = str(scratch / "first")
    result = doclift_json(*command, status=study.status)
    released = {"command": command, "status": study.status, "calls": len(model.calls), "result": result}
    finished = Path(result["run"]).resolve().rename(folder / "finished")
    plan = json.loads((finished / "plan.json").read_text())
    released |= {"kind": plan["kind"], "options": plan["options"], "stop": study.stop, "base": None}
    released |= {"report": doclift_json("report", finished)} | formats_of(finished, plan["kind"], scratch)
    if name == "audit":
        shutil.copytree(scratch / "first/audits", folder / "cache/audits")
    write(folder / "committed", {file: (shop / ".doclift" / file).read_text() for file in study.commits})
    if study.base:
        recipe = [git(shop, "rev-parse", "HEAD"), *study.base]
        released["base"] = {"name": base_name(*recipe), "recipe": recipe}
        assert (scratch / "first/bases" / base_name(*recipe)).is_dir()

    os.chdir(folder)
    shutil.rmtree(shop)
    (scratch / "untouched").rename(shop)
    if study.stop:
        os.environ["DOCLIFT_CACHE"] = str(scratch / "second")
        released |= record_unfinished(name, study, command, shop, model, study.after % released["calls"])
    (folder / "released.json").write_text(json.dumps(released, indent=1))
    print(name, released.get("paid"), "of", released["calls"], "calls")


def record_unfinished(name, study, command, shop, model, calls):
    model.calls.clear()
    run_until_stopped(study, command, shop, model, calls)
    [run] = (shop / ".doclift/runs").glob("[!.]*")
    if name == "audit":  # as if doclift had died between storing an answer and storing its page's verdict
        shutil.rmtree(min((run / "pages").iterdir()))
    unfinished = {"unfinished": str(run.relative_to(shop)), "paid": len(model.calls)}
    return unfinished | {"unfinished_report": doclift_json("report", run)}


def pack(name, folder, url):
    replace_in_files(folder, {str(folder): FOLDER, url: URL})

    def neutral(member):
        if member.name.endswith(("/report.html", "/.git/logs")):
            return None
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    for path in filter(Path.is_file, folder.rglob("*")):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for own in (folder.parent, sys.prefix, Path(__file__).parents[3]):
            assert path.name == "report.html" or os.fsencode(own) not in data, path
    ARCHIVES.mkdir(exist_ok=True)
    with tarfile.open(ARCHIVES / f"{name}.tar.gz", "x:gz") as archive:
        for path in sorted(folder.iterdir()):
            archive.add(path, path.name, filter=neutral)


def main():
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as temporary, Model() as model:
            scratch = Path(temporary)
            # Not the tests' PATH, so that they move each run to another machine even on this one.
            os.environ.update(HOME=str(scratch / "home"), PATH=f"/usr/sbin:{SYSTEM_PATH}")
            record(name, STUDIES[name], scratch / "stored", scratch, model)
            pack(name, scratch / "stored", model.url)
            os.chdir("/")


if __name__ == "__main__":
    main()
