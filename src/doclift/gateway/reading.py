"""Reads a reply as it passes, streamed or whole."""

from typing import Any

from doclift.gateway.bodies import parse
from doclift.gateway.faults import Trouble, diagnose, error_in
from doclift.gateway.wire.base import Answer, Json, Wire, mapping, objects

LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete")


class Reading:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._events: list[Json] = []
        self._whole: Json | None = None
        self.trouble: Trouble | None = None
        self.ended = False  # the stream said that this was all

    def take_event(self, data: bytes) -> Json:
        event = mapping(parse(data))
        self._events.append(event)
        self._note(error_in(event))
        self.ended |= data.strip() == b"[DONE]" or event.get("type") in LAST_EVENTS
        return event

    def take_body(self, body: bytes) -> None:
        value = parse(body)
        if isinstance(value, dict):
            self._whole = value
        elif isinstance(value, list):  # Gemini's stream, when events were not asked for
            self._events = objects(value)
        else:
            self.trouble = Trouble("provider-error", f"the reply is not JSON: {body[:200]!r}")
        for reply in objects(value):
            self._note(error_in(reply))

    def _note(self, error: Any) -> None:
        if error and not self.trouble:
            self.trouble = diagnose(200, error, {})

    def conclude(self) -> tuple[Answer, Trouble | None]:
        answer = self._wire.read(self._wire.fold(self._events) if self._whole is None else self._whole)
        if self.trouble or answer.finished or self.ended or self._whole is not None:
            return answer, self.trouble
        return answer, Trouble("provider-error", "the stream ended before the reply did")
