"""One trial in full: prompt, delivery, steps, patch and checks."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from doclift.records.attempt import Attempt, CheckResult
from doclift.records.endings import ending_of
from doclift.records.history import ANSWER, OUTPUT, PATCH, PROMPT, History
from doclift.records.results import Result
from doclift.records.transcript import Part, Transcript
from doclift.report.data import trial_json
from doclift.report.numbers import dollars
from doclift.report.terminal import line
from doclift.wording import count

_SHORT = 600  # characters of one part, unless all is asked for


def trial_text(result: Result, history: History, *, full: bool = False) -> Iterator[RenderableType]:
    corrected = f" (raw: {result.raw_outcome})" if result.raw_outcome != result.outcome else ""
    yield line(f"{result.trial.id}: {result.outcome}{corrected}", "bold")
    yield from (
        f"Attempt {number}: {attempt_words(attempt)}" for number, attempt in enumerate(history.attempts, 1)
    )
    if not history.last:
        return
    folder, transcript = history.folders[-1], history.folders[-1].transcript()
    sections = {
        "Prompt": folder.text(PROMPT),
        "Delivered": "\n".join(delivery_lines(history.last)),
        "Steps": "\n".join(step_lines(transcript, None if full else _SHORT)) if transcript else "",
        "Refused by the gateway": "\n".join(history.last.refused),
        "Output": ""
        if transcript and not full
        else shorten(folder.text(OUTPUT), None if full else 4 * _SHORT),
        "Answer": folder.text(ANSWER),
        "Patch": folder.text(PATCH) or "(empty)",
        "Left out of the patch": "\n".join(history.last.left_out),
        "Protected, and restored before the checks": "\n".join(result.grade.restored if result.grade else []),
        "Checks": "\n".join(map(check_words, result.checks)),
    }
    for title, text in sections.items():
        if text.strip():
            yield line(f"\n{title}", "bold")
            yield text.rstrip()


def trial_document(result: Result, history: History) -> dict[str, Any]:
    folder = history.folders[-1] if history.folders else None
    transcript = folder.transcript() if folder else None
    return {
        "trial": trial_json(result),
        "attempts": [attempt.model_dump() for attempt in history.attempts],
        "checks": [check.model_dump() for check in result.checks],
        **{
            key: folder.text(name) if folder else None
            for key, name in (("prompt", PROMPT), ("answer", ANSWER), ("patch", PATCH))
        },
        "transcript": transcript.model_dump() if transcript else None,
    }


def attempt_words(attempt: Attempt) -> str:
    usage = attempt.usage
    facts = [
        ending_of(attempt.ending).words + (f" ({attempt.detail})" if attempt.detail else ""),
        f"{attempt.seconds:.1f} s" if attempt.seconds is not None else "",
        count(attempt.steps, "step") if attempt.steps else "",
        f"{usage.input_tokens:,} tokens in and {usage.output_tokens or 0:,} out"
        if usage.input_tokens is not None
        else "",
        f"cost {dollars(usage.cost_usd)}",
        attempt.model or "",
        f"version {attempt.version}" if attempt.version else "",
    ]
    return ", ".join(filter(None, facts))


def delivery_lines(attempt: Attempt) -> Iterator[str]:
    if not attempt.delivered:
        yield (
            "Unknown: no model traffic was seen."
            if attempt.delivered is None
            else "No instruction or docs file."
        )
    for delivery in attempt.delivered or ():
        when = "at the start" if delivery.when == "start" else "later"
        lines = (
            f" (lines {', '.join(map(str, delivery.rules[:20]))})"
            if delivery.rules and not delivery.whole
            else ""
        )
        yield (
            f"{delivery.path}: {when}, {'whole' if delivery.whole else 'in part'}, "
            f"{count(len(delivery.rules), 'rule')}{lines}"
        )
    yield from (f"Leak of removed text, {leak.path}:{leak.line}: {leak.text}" for leak in attempt.leaks)


def step_lines(transcript: Transcript, longest: int | None) -> Iterator[str]:
    for number, exchange in enumerate(transcript.exchanges, 1):
        yield f"[{number}]" + (f" thread {exchange.thread}" if exchange.thread else "")
        parts = [transcript.parts[index] for index in (*exchange.sent, *exchange.received)]
        if tools := [part.tool or "?" for part in parts if part.kind == "tool_definition"]:
            yield f"  tools: {', '.join(tools)}"
        for part in parts:
            if part.kind != "tool_definition":
                yield f"  {_speaker(part)}: " + shorten(part.text.strip(), longest).replace("\n", "\n    ")
        if exchange.fault:
            yield f"  {exchange.fault} ({exchange.status}): {exchange.message or ''}"
    for call in transcript.mcp_calls:
        notes = " (refused)" * call.refused + f" ({call.hidden_records} hidden)" * bool(call.hidden_records)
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
    outcome = "undecided" if check.passed is None else "pass" if check.passed else "fail"
    detail = "".join(f"\n    {text}" for text in check.detail.splitlines())
    return f"{check.name} ({check.role}): {outcome}{f', {check.label}' if check.label else ''}{detail}"


def shorten(text: str, longest: int | None) -> str:
    if longest is None or len(text) <= longest:
        return text
    return f"{text[:longest]}... ({len(text) - longest:,} more characters)"
