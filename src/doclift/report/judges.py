"""Judges' labels by arm and tag, false stops, and agreement with a second opinion."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from doclift.analysis.design import Analysis
from doclift.analysis.judges import (
    FalseStops,
    LabelCount,
    SecondOpinion,
    count_false_stops,
    count_labels,
    judged_in,
    second_opinions,
)
from doclift.report.numbers import percent
from doclift.report.table import Table


def _summary(analysis: Analysis) -> tuple[list[LabelCount], list[FalseStops], list[SecondOpinion]]:
    """The counts of labels and of false stops, with the control's first, and the second opinions."""
    if not analysis.run or not (judged := judged_in(analysis.run, analysis.results)):
        return [], [], []
    order = {(arm.agent, arm.arm): position for position, arm in enumerate(analysis.arms)}
    return (
        sorted(count_labels(judged), key=lambda c: (c.check, c.tag or "", order[c.agent, c.arm])),
        sorted(count_false_stops(judged), key=lambda stops: order[stops.agent, stops.arm]),
        second_opinions(analysis.run, judged),
    )


def judge_json(analysis: Analysis) -> dict[str, Any]:
    labels, stops, seconds = _summary(analysis)
    return {
        "labels": [asdict(counted) for counted in labels],
        "false_stops": [asdict(counted) for counted in stops],
        "agreement": [asdict(second) | asdict(second.agreement) for second in seconds],
    }


def judge_tables(analysis: Analysis) -> list[Table]:
    labels, stops, seconds = _summary(analysis)
    with_agent = analysis.has_several_agents
    tables = list(_label_tables(labels, with_agent))
    rows = []
    for counted in stops:
        share = percent(counted.stops / counted.trials)
        rows.append([_name(counted, with_agent), f"{counted.stops} of {counted.trials}", share])
    if rows:
        tables.append(
            Table("Trials that stopped although the task was sound", ["condition", "stopped", "share"], rows)
        )
    return [*tables, *_agreement_tables(seconds)]


def agreement_tables(analysis: Analysis) -> list[Table]:
    return list(_agreement_tables(_summary(analysis)[2]))


def _name(counted: LabelCount | FalseStops, with_agent: bool) -> str:
    return f"{counted.agent}: {counted.arm}" if with_agent else counted.arm


def _label_tables(counts: list[LabelCount], with_agent: bool) -> Iterator[Table]:
    by_check = defaultdict(list)
    for counted in counts:
        by_check[counted.check].append(counted)
    for check, own in by_check.items():
        labels: list[str] = []
        for counted in own:
            labels += [label for label in counted.labels if label not in labels]
        rows = []
        has_tags = any(counted.tag for counted in own)
        for counted in own:
            numbers = [str(counted.labels.get(label, "")) for label in labels]
            rows.append([(counted.tag or "(all)") if has_tags else "", _name(counted, with_agent), *numbers])
        yield Table(f'How a model judged "{check}" (in trials)', ["tag", "condition", *labels], rows)


def _agreement_tables(seconds: list[SecondOpinion]) -> Iterator[Table]:
    rows = []
    for second in seconds:
        found = second.agreement
        figures = [str(found.items), percent(found.agreement), _kappa(found.kappa)]
        rows.append([second.check, second.judge, second.rater, *figures])
    if rows:
        yield Table(
            "Agreement with the judge",
            ["check", "judge", "second opinion", "answers", "agreed", "kappa (0 is chance, 1 is perfect)"],
            rows,
        )
    for second in seconds:
        found = second.agreement
        rows = [[label, *map(str, row)] for label, row in zip(found.labels, found.confusion, strict=True)]
        title = f'"{second.check}": {second.judge} down, {second.rater} across'
        yield Table(title, ["label", *found.labels], rows)


def _kappa(kappa: float | None) -> str:
    return "undefined: one label throughout" if kappa is None else f"{kappa:.2f}"
