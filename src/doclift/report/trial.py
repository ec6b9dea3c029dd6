"""One trial in full: prompt, delivery, steps, patch and checks."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from doclift.records.attempt import Attempt, CheckResult
from doclift.records.endings import ending_of
from doclift.records.history import ANSWER, OUTPUT, PATCH, PROMPT
from doclift.records.results import Result
from doclift.records.run import Run
from doclift.records.transcript import Part, Transcript
from doclift.report.actions import action_lines, stored_actions, told_actions
from doclift.report.data import trial_json
from doclift.report.numbers import dollars
from doclift.report.terminal import line
from doclift.wording import count

_SHORT = 600  # characters of one part, unless all is asked for
_CHECK_OUTCOMES = {True: "pass", False: "fail", None: "undecided"}


def trial_text(run: Run, result: Result, *, full: bool = False) -> Iterator[RenderableType]:
    """One trial for the terminal. Long parts are shortened, unless `full` is set."""
    history = run.history(result.trial)
    title = f"{result.trial.id}: {result.outcome}"
    if result.outcome == "blocked":
        title += " (it could not be measured, and counts as no failure)"
    if result.raw_outcome != result.outcome:
        title += f" (before corrections: {result.raw_outcome})"
    yield line(title, "bold")
    for number, attempt in enumerate(history.attempts, 1):
        yield f"Attempt {number}: {attempt_words(attempt)}"
    if not history.last:
        return
    folder = history.folders[-1]
    transcript = run.transcript(result.trial, folder)
    steps = output = ""
    if transcript:
        steps = "\n".join(step_lines(transcript, None if full else _SHORT))
    if full:
        output = folder.text(OUTPUT)
    elif not transcript:
        output = shorten(folder.text(OUTPUT), 4 * _SHORT)
    restored = result.grade.restored if result.grade else []
    sections = {
        "Actions": "\n".join(action_lines(stored_actions(folder, transcript), full=full)),
        "Prompt": folder.text(PROMPT),
        "Instructions that reached the model": "\n".join(delivery_lines(history.last)),
        "Steps": steps,
        "Requests that doclift refused": "\n".join(history.last.refused),
        "Output": output,
        "Answer": folder.text(ANSWER),
        "Patch": folder.text(PATCH) or "(empty)",
        "Left out of the patch": "\n".join(history.last.left_out),
        "Protected, and restored before the checks": "\n".join(restored),
        "Checks": "\n".join(map(check_words, result.checks)),
        "Rules": "\n".join(rule_lines(result)),
    }
    for title, text in sections.items():
        if text.strip():
            yield line(f"\n{title}", "bold")
            yield text.rstrip()


def trial_document(run: Run, result: Result) -> dict[str, Any]:
    """One trial as JSON, with the texts of its last attempt."""
    history = run.history(result.trial)
    document: dict[str, Any] = {
        "trial": trial_json(result),
        "actions": [],
        "attempts": [attempt.model_dump() for attempt in history.attempts],
        "checks": [check.model_dump() for check in result.checks],
        "prompt": None,
        "answer": None,
        "patch": None,
        "transcript": None,
    }
    if history.folders:
        folder = history.folders[-1]
        document.update(prompt=folder.text(PROMPT), answer=folder.text(ANSWER), patch=folder.text(PATCH))
        if transcript := run.transcript(result.trial, folder):
            document["transcript"] = transcript.model_dump()
        for action in told_actions(stored_actions(folder, transcript)):
            document["actions"].append({"kind": action.kind, "subject": action.subject})
    return document


def attempt_words(attempt: Attempt) -> str:
    """An attempt's ending, time, size and cost in one line."""
    ending = ending_of(attempt.ending).words
    if attempt.stopped_early:
        ending = "stopped once its checks were decided"
    if attempt.detail:
        ending += f" ({attempt.detail})"
    facts = [ending]
    if attempt.seconds is not None:
        facts.append(f"{attempt.seconds:.1f} s")
    if attempt.steps:
        facts.append(count(attempt.steps, "step"))
    usage = attempt.usage
    if usage.input_tokens is not None:
        facts.append(f"{usage.input_tokens:,} tokens in and {usage.output_tokens or 0:,} out")
    facts.append(f"cost {dollars(usage.cost_usd)}")
    if attempt.model:
        facts.append(attempt.model)
    if attempt.version:
        facts.append(f"version {attempt.version}")
    return ", ".join(filter(None, facts))


def delivery_lines(attempt: Attempt) -> Iterator[str]:
    """A line for each file that reached the model, and for each leak."""
    if attempt.delivered is None:
        yield "Unknown: no model traffic was seen."
    elif not attempt.delivered:
        yield "No instruction or docs file."
    for delivery in attempt.delivered or ():
        when = "at the start" if delivery.when == "start" else "later"
        extent = "whole" if delivery.whole else "in part"
        rules = count(len(delivery.rules), "rule")
        if delivery.rules and not delivery.whole:
            rules += f" (lines {', '.join(map(str, delivery.rules[:20]))})"
        yield f"{delivery.path}: {when}, {extent}, {rules}"
    for leak in attempt.leaks:
        yield f"Removed text reached the model, {leak.path}:{leak.line}: {leak.text}"


def step_lines(transcript: Transcript, longest: int | None) -> Iterator[str]:
    for number, exchange in enumerate(transcript.exchanges, 1):
        yield f"[{number}] thread {exchange.thread}" if exchange.thread else f"[{number}]"
        parts = [transcript.parts[index] for index in (*exchange.sent, *exchange.received)]
        if tools := [part.tool or "?" for part in parts if part.kind == "tool_definition"]:
            yield f"  tools: {', '.join(tools)}"
        for part in parts:
            if part.kind != "tool_definition":
                yield f"  {_speaker(part)}: " + shorten(part.text.strip(), longest).replace("\n", "\n    ")
        if exchange.fault:
            yield f"  {exchange.fault} ({exchange.status}): {exchange.message or ''}"
    for call in transcript.mcp_calls:
        notes = ""
        if call.refused:
            notes += " (refused)"
        if call.hidden_records:
            notes += f" ({call.hidden_records} hidden)"
        yield (
            f"MCP {call.server}.{call.tool} {shorten(call.arguments, longest)}{notes}: "
            f"{shorten(call.result, longest)}"
        )


def _speaker(part: Part) -> str:
    if part.kind == "tool_call":
        return f"calls {part.tool}"
    if part.kind == "tool_result":
        return "error" if part.is_error else "result"
    return part.role if part.kind == "text" else f"{part.role} ({part.kind})"


def check_words(check: CheckResult) -> str:
    """A check's outcome in one line, with its detail indented below."""
    outcome = _CHECK_OUTCOMES[check.passed] if check.has_occasion else "did not arise"
    if check.label:
        outcome += f", {check.label}"
    return "\n    ".join([f"{check.name} ({check.role}): {outcome}", *check.detail.splitlines()])


def rule_lines(result: Result) -> Iterator[str]:
    """A line for each rule that arose, the broken ones first."""
    rules = result.grade.rules if result.grade else []
    for adherence in ("broken", "followed", "unknown"):
        for rule in rules:
            if rule.adherence == adherence:
                reason = rule.detail.partition("\n")[0]
                yield f"{rule.name}: {adherence}" + (f" ({reason})" if reason else "")
    if absent := sum(not rule.has_occasion for rule in rules):
        yield f"{count(absent, 'rule')} did not arise."


def shorten(text: str, longest: int | None) -> str:
    if longest is None or len(text) <= longest:
        return text
    return f"{text[:longest]}... ({len(text) - longest:,} more characters)"
