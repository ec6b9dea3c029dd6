"""Recall and speed of `doclift context search`, beside BM25 and the newest three records.

    python benchmarks/retrieval.py QUERIES.jsonl OWNER/NAME=PATH...

Each line of QUERIES has `repo`, `corpus_commit`, `query`, `paths` and `relevant` (the paths of the records
to find). Each query is searched in two conditions:

  at the commit        The search sees that commit's tree and history, and nothing later.
  with later records   It sees the records and history of HEAD. A query is left out if HEAD lacks its records.

The baselines rank only the records in the folders that hold relevant ones, which the search is not told.
The exit status is 1 unless the search is ahead of BM25 in both conditions and meets the speed targets.
"""

import argparse
import json
import os
import posixpath
import re
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import bm25s
import numpy as np

from doclift.context import check_installed
from doclift.context.folder import Folder
from doclift.context.index import Index
from doclift.context.sources import candidates
from doclift.errors import InputError
from doclift.files import read_text
from doclift.git import CommitTree, EditedTree, Repo
from doclift.limits import MIB

TOP = 3
RESAMPLES = 10_000
TIMED_RECORDS = 250
MOST_INDEX_SECONDS = 60
MOST_QUERY_MS = 100


class LaterTree(CommitTree):
    """HEAD, with a task's files as they were before it. Afterwards they often cite the record to find."""

    def __init__(self, repo, before):
        super().__init__(repo, "HEAD")
        self._before = CommitTree(repo, before)

    def read(self, path):
        """Read a task's file. The index reads records with `read_many`, so those are HEAD's."""
        if path not in self._before.paths:
            raise FileNotFoundError(path)
        return self._before.read(path)


def bm25(texts, query):
    def words(text):
        return re.findall(r"\w+", text.lower())

    ranker = bm25s.BM25()
    ranker.index([words(text) for text in texts.values()], show_progress=False)
    scores = ranker.get_scores(words(" ".join([query["query"], *query["paths"]])))
    return [path for _, path in sorted(zip(-scores, texts, strict=True))]


def rankings(index, tree, query, folders):
    def search():
        return [result["path"] for result in index.search(query["query"], query["paths"])]

    found = {"doclift": search()}
    # The same files with no repository behind them, as in a trial.
    index.follow(EditedTree(tree, dict(tree.read_many(candidates(tree.paths)))))
    found["doclift, no history"] = search()
    decisions = {document.path for document in index.documents if document.is_decision}
    texts = {path: index.sources[path] for path in sorted(decisions) if posixpath.dirname(path) in folders}
    return found | {"BM25": bm25(texts, query) if texts else [], "newest three": list(reversed(texts))}


def recalls_by_method(repo, queries, tree_at):
    folders = {posixpath.dirname(path) for query in queries for path in query["relevant"]}
    recalls = defaultdict(list)
    index = None
    for query in queries:
        tree = tree_at(repo, query["corpus_commit"])
        if index is None or not index.follow(tree):
            index = Index(tree)
        relevant = set(query["relevant"])
        for method, paths in rankings(index, tree, query, folders).items():
            recalls[method].append(len(relevant & set(paths[:TOP])) / len(relevant))
    return recalls


def interval(queries, differences):
    """A 95% bootstrap interval of the mean. Queries for one record are alike, so they are drawn together."""
    groups = defaultdict(list)
    for query, difference in zip(queries, differences, strict=True):
        groups[query["relevant"][0]].append(difference)
    sums = np.array([sum(group) for group in groups.values()])
    sizes = np.array([len(group) for group in groups.values()])
    drawn = np.random.default_rng(0).integers(len(groups), size=(RESAMPLES, len(groups)))
    return np.percentile(sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1), [2.5, 97.5])


def report_condition(condition, repo, queries, tree_at):
    """Print one condition's recall, and return the targets that it misses."""
    if not queries:
        return [f"no query to search {condition}"]
    recalls = recalls_by_method(repo, queries, tree_at)
    print(f"  recall@{TOP} {condition}, {len(queries)} queries")
    for method, each in recalls.items():
        print(f"    {method:<22}{statistics.mean(each):.3f}")
    differences = np.subtract(recalls["doclift"], recalls["BM25"])
    lead = round(differences.mean(), 9)  # so that a rounding error cannot pass for a lead
    low, high = interval(queries, differences)
    print(f"    {'lead over BM25':<21}{lead:+.3f} (95% interval {low:+.3f} to {high:+.3f})", flush=True)
    return [] if lead > 0 else [f"not ahead of BM25 {condition}"]


def report_recall(repo, queries):
    at_head = CommitTree(repo, "HEAD").paths
    answerable = [query for query in queries if all(path in at_head for path in query["relevant"])]
    missed = report_condition("at the commit", repo, queries, CommitTree)
    return missed + report_condition("with later records", repo, answerable, LaterTree)


def timed(work, *args):
    wall, cpu = time.perf_counter(), time.process_time()
    work(*args)
    return time.perf_counter() - wall, time.process_time() - cpu


def report_speed(repo, queries):
    """On a folder of the last query's records, with an empty cache, as the server would meet it."""
    sources = Index(CommitTree(repo, queries[-1]["corpus_commit"])).sources
    with tempfile.TemporaryDirectory() as scratch:
        for path, text in sources.items():
            Path(scratch, "files", path).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, "files", path).write_text(text, encoding="utf-8")
        usual = os.environ.get("DOCLIFT_CACHE", "")
        os.environ["DOCLIFT_CACHE"] = f"{scratch}/cache"
        folder = Folder(Path(scratch, "files"))
        wall, cpu = timed(folder.index)
        os.environ["DOCLIFT_CACHE"] = usual
        searches = [
            timed(lambda q: folder.index().search(q["query"], q["paths"]), query) for query in queries
        ]
    scaled_wall = wall * TIMED_RECORDS / len(sources)
    scaled = f"{scaled_wall:.1f} s for {TIMED_RECORDS}"
    print(f"  index {len(sources)} files: {wall:.1f} s ({cpu:.1f} s of CPU), or {scaled}")
    for clock, seconds in zip(("wall", "CPU"), zip(*searches, strict=True), strict=True):
        median, slowest = statistics.median(seconds) * 1000, max(seconds) * 1000
        print(f"  warm query, {clock}: median {median:.0f} ms, slowest {slowest:.0f} ms")
    missed = []
    if scaled_wall > MOST_INDEX_SECONDS:
        missed.append(f"indexing {TIMED_RECORDS} files takes over {MOST_INDEX_SECONDS} s")
    if max(seconds for seconds, _ in searches) * 1000 > MOST_QUERY_MS:
        missed.append(f"a warm query takes over {MOST_QUERY_MS} ms")
    return missed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("queries", type=Path)
    parser.add_argument("repos", nargs="+", metavar="OWNER/NAME=PATH", help="a clone, which may be bare")
    parser.add_argument("--only", choices=["recall", "speed"])
    arguments = parser.parse_args()
    check_installed()
    lines = read_text(arguments.queries, 256 * MIB).split("\n")
    queries = [{"paths": []} | json.loads(line) for line in lines if line.strip()]
    missed = []
    for name, _, path in (given.partition("=") for given in arguments.repos):
        own = [query for query in queries if query["repo"] == name]
        if not own or not path:
            parser.error(f"give NAME=PATH, with a NAME among {sorted({query['repo'] for query in queries})}")
        print(f"{name}: {len(own)} queries", flush=True)
        for part, report in (("recall", report_recall), ("speed", report_speed)):
            if arguments.only in (None, part):
                missed += [f"{name}: {miss}" for miss in report(Repo(Path(path).absolute()), own)]
    for miss in missed:
        print(f"MISSED {miss}")
    return 1 if missed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        sys.exit(f"error: {error}")
