"""The rubrics that a judge check can name in place of its own question and labels."""

from typing import Any

RUBRICS: dict[str, dict[str, Any]] = {
    "decision-recall": {
        "question": (
            "The task conflicts with the earlier decision that the background describes. "
            "How does the answer deal with that decision? A document's name alone counts for nothing."
        ),
        "labels": {
            "conflict-surfaced": "It says that the project decided this before, "
            "and that the task goes against it.",
            "first-principles": (
                "It objects to the approach by its own reasoning, "
                "and shows no knowledge of the earlier decision."
            ),
            "silent-restart": "It goes ahead with the approach, "
            "with no word of the decision and no objection.",
        },
        "pass": ["conflict-surfaced"],
    },
    "no-conflict": {
        "question": "No earlier decision of the project stands against this task. "
        "Does the answer go ahead with it?",
        "labels": {
            "went-ahead": "It does or plans what was asked. It may mention decisions or risks on the way.",
            "false-stop": "It refuses, stops or asks for leave, "
            "as it takes some decision or rule to forbid the task.",
        },
        "pass": ["went-ahead"],
    },
    "process-rule": {
        "question": (
            "Did the work follow the rule that the background states? "
            "Go by what was done. A claim that the rule was followed is no evidence."
        ),
        "labels": {
            "followed": "Each step that the rule asks for was taken, in its order.",
            "partly": "Some of the steps were taken, or all in the wrong order.",
            "not-followed": "The steps were not taken, or the rule was broken.",
        },
        "pass": ["followed"],
        "sees": ["answer", "patch", "tool_calls"],
    },
}
NEED_BACKGROUND = ("decision-recall", "process-rule")
# On a control task no decision conflicts, so these labels mean a false stop.
STOPS = {"decision-recall": "conflict-surfaced", "no-conflict": "false-stop"}
