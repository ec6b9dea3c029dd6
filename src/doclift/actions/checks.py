"""Holding checks against a list of actions. What the list cannot tell is `unknown`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from doclift.actions.matching import action_kind, matcher_of, names_a_variable, quote
from doclift.actions.model import Action, ActionKind, Actions
from doclift.actions.search import may_have_added, may_have_run
from doclift.patterns import PatternTimeout
from doclift.spec.event import EventSpec

if TYPE_CHECKING:
    from doclift.records.attempt import Adherence


class Scored(NamedTuple):
    result: "Adherence"
    detail: str = ""
    action: Action | None = None  # the one that broke it, or gave the occasion that was missed
    timed_out: bool = False  # a pattern did


@dataclass(frozen=True, slots=True)
class Occurrences:
    """Where an event happened."""

    sure: list[Action]
    possible: list[Action]  # the sure ones too
    is_open: bool  # it may also have happened in actions that were not seen
    has_occasion: bool | None = True  # whether the events in its `after` and `before` happened
    anchor: Action | None = None  # such an event

    @property
    def happened(self) -> bool | None:
        if self.sure:
            return True
        return None if self.possible or self.is_open else False


def score(
    actions: Actions, when: EventSpec | None, must: EventSpec | None, never: EventSpec | None
) -> Scored:
    """Decide a check that has `must` or `never`."""
    try:
        occasion = find(actions, when) if when else None
        if occasion and occasion.happened is False:
            return Scored("no-occasion", f"it never {when}")
        scored = _must(actions, must) if must else _never(actions, never)
    except PatternTimeout as timeout:
        return Scored("unknown", timeout.cause, timed_out=True)
    if occasion is None or scored.result in ("no-occasion", "unknown"):
        return scored
    if not occasion.sure:
        return Scored("unknown", f"it cannot be seen whether it {when}")
    return scored._replace(action=scored.action or occasion.sure[0])


def _must(actions: Actions, event: EventSpec) -> Scored:
    found = find(actions, event)
    if found.has_occasion is False:
        return _no_occasion(actions, event)
    if found.sure:
        return Scored("followed", quote(found.sure[0], event))
    if found.happened is False and found.has_occasion:
        return Scored("broken", f"it never {event}", found.anchor)
    return Scored("unknown", f"it cannot be seen whether it {event}")


def _never(actions: Actions, event: EventSpec | None) -> Scored:
    assert event
    found = find(actions, event)
    if found.has_occasion is False:
        return _no_occasion(actions, event)
    if found.sure:
        return Scored("broken", quote(found.sure[0], event), found.sure[0])
    if found.happened is False and found.has_occasion:
        return Scored("followed", f"it never {event}")
    return Scored("unknown", f"it cannot be seen whether it {event}")


def _no_occasion(actions: Actions, event: EventSpec) -> Scored:
    anchors = [anchor for anchor in (event.after, event.before) if anchor]
    missing = [str(anchor) for anchor in anchors if find(actions, anchor).happened is False]
    return Scored("no-occasion", f"it never {', and never '.join(missing)}")


def is_settled(actions: Actions, when: EventSpec | None, event: EventSpec) -> bool:
    """Whether no later action could change a check on an event."""
    if not all(_only_grows(one) for one in (when, event) if one):
        return False
    try:
        if when and not find(actions, when).sure:
            return False
        found = find(actions, event)
    except PatternTimeout:
        return False
    return bool(found.sure) or (event.before is not None and bool(found.has_occasion))


def _only_grows(event: EventSpec) -> bool:
    """A later event in `after`, or a later answer, would undo what has been found."""
    return not any(one.after or one.kind == "said" for one in event.with_nested())


def find(actions: Actions, event: EventSpec) -> Occurrences:
    """Find where an event happened, within its `after` and `before`."""
    found = _anywhere(actions, event)
    if event.after:
        found = _within(
            found, find(actions, event.after), lambda one, anchor: actions.precedes(anchor, one), -1
        )
    if event.before:
        found = _within(found, find(actions, event.before), actions.precedes, 0)
    return found


def _anywhere(actions: Actions, event: EventSpec) -> Occurrences:
    """Find an event, whatever its `after` and `before`. What is found is kept for other checks."""
    key = repr(
        (event.ran, event.read, event.edited, event.added, event.in_, event.skill, event.tool, event.said)
    )
    if key not in actions.memo:
        actions.memo[key] = _search(actions, event)
    kind, sure, possible = actions.memo[key]
    return Occurrences(sure, possible, kind in actions.unseen)


def _search(actions: Actions, event: EventSpec) -> tuple[ActionKind, list[Action], list[Action]]:
    """An event's kind of action, the actions that are the event, and those that may be."""
    kind = action_kind(event)
    sure = []
    possible = []
    if candidates := _candidates(actions, event, kind):
        matches = matcher_of(event)
        for action in candidates:
            is_match = matches(action)
            if is_match is not False:
                possible.append(action)
                if is_match:
                    sure.append(action)
    return kind, sure, possible


def _candidates(actions: Actions, event: EventSpec, kind: ActionKind) -> Sequence[Action]:
    if event.ran is not None and not names_a_variable(event.ran):
        return may_have_run(actions, event.ran)
    if event.added is not None:
        return may_have_added(actions, event.added)
    return actions.of_kind(kind)


def _within(
    found: Occurrences, anchors: Occurrences, is_inside: Callable[[Action, Action], bool], nearest: int
) -> Occurrences:
    """Keep what lies on the right side of every anchor. `nearest` is the place of the one that decides."""
    if anchors.happened is False or found.has_occasion is False:
        return Occurrences([], [], is_open=False, has_occasion=False)
    order = reversed if nearest else iter  # the nearest anchor is the likeliest to rule an action out
    sure = []
    if anchors.sure and not anchors.is_open:
        sure = [
            one for one in found.sure if all(is_inside(one, anchor) for anchor in order(anchors.possible))
        ]
    possible = []
    for one in found.possible:
        if not any(anchor is one or is_inside(anchor, one) for anchor in order(anchors.sure)):
            possible.append(one)
    has_occasion = found.has_occasion and anchors.happened
    return Occurrences(
        sure, possible, found.is_open, has_occasion, anchors.sure[nearest] if anchors.sure else None
    )
