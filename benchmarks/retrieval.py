"""Recall and speed of `doclift context search`, beside BM25 and the newest three records.

    python benchmarks/retrieval.py QUERIES.jsonl OWNER/NAME=PATH...

Each line of QUERIES has `repo`, `corpus_commit`, `query`, `paths` and `relevant` (the paths of the records
to find). A search sees that commit's whole tree and its ancestors, and nothing later. The baselines
rank only the records in the folders that hold relevant ones, which the search is not told.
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
from pathlib import Path

import bm25s

from doclift.context import check_installed
from doclift.context.folder import Folder
from doclift.context.index import Index
from doclift.context.sources import candidates
from doclift.errors import InputError
from doclift.files import read_text
from doclift.git import CommitTree, EditedTree, Repo
from doclift.limits import MIB

TOP = 3
TIMED_RECORDS = 250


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


def report_recall(repo, queries):
    folders = {posixpath.dirname(path) for query in queries for path in query["relevant"]}
    recalls, index = {}, None
    for query in queries:
        tree, relevant = CommitTree(repo, query["corpus_commit"]), set(query["relevant"])
        if index is None or not index.follow(tree):
            index = Index(tree)
        for method, paths in rankings(index, tree, query, folders).items():
            recalls.setdefault(method, []).append(len(relevant & set(paths[:TOP])) / len(relevant))
    print(f"  {'recall@3':<22}{'all':>6}{'odd lines':>12}{'even lines':>12}")
    for method, each in recalls.items():
        whole, odd, even = (statistics.mean(part or [0]) for part in (each, each[::2], each[1::2]))
        print(f"  {method:<22}{whole:>6.3f}{odd:>12.3f}{even:>12.3f}")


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
    scaled = f"{wall * TIMED_RECORDS / len(sources):.1f} s for {TIMED_RECORDS}"
    print(f"  index {len(sources)} files: {wall:.1f} s ({cpu:.1f} s of CPU), or {scaled}")
    for clock, seconds in zip(("wall", "CPU"), zip(*searches, strict=True), strict=True):
        median, slowest = statistics.median(seconds) * 1000, max(seconds) * 1000
        print(f"  warm query, {clock}: median {median:.0f} ms, slowest {slowest:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("queries", type=Path)
    parser.add_argument("repos", nargs="+", metavar="OWNER/NAME=PATH", help="a clone, which may be bare")
    parser.add_argument("--only", choices=["recall", "speed"])
    arguments = parser.parse_args()
    check_installed()
    lines = read_text(arguments.queries, 256 * MIB).split("\n")
    queries = [{"paths": []} | json.loads(line) for line in lines if line.strip()]
    for name, _, path in (given.partition("=") for given in arguments.repos):
        own = [query for query in queries if query["repo"] == name]
        if not own or not path:
            parser.error(f"give NAME=PATH, with a NAME among {sorted({query['repo'] for query in queries})}")
        print(f"{name}: {len(own)} queries", flush=True)
        for part, report in (("recall", report_recall), ("speed", report_speed)):
            if arguments.only in (None, part):
                report(Repo(Path(path).absolute()), own)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"error: {error}")
