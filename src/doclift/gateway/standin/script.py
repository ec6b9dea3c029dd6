"""What a script is asked and what it answers, whatever the protocol."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from doclift.gateway.prices import Tokens
from doclift.gateway.settings import Api
from doclift.gateway.wire.base import Json
from doclift.records.transcript import Part

SCHEMA_KEYS = ("input_schema", "parameters", "parametersJsonSchema")


@dataclass(frozen=True)
class Request:
    api: Api
    path: str
    model: str
    parts: list[Part]  # the whole conversation
    headers: Mapping[str, str]  # looked up in any case
    body: Json

    @property
    def definitions(self) -> dict[str, Json]:
        return {
            part.tool or "": json.loads(part.text) for part in self.parts if part.kind == "tool_definition"
        }

    @property
    def tools(self) -> dict[str, Json]:
        """Each tool's JSON schema; an empty one if it takes free text."""
        return {
            name: next((definition[key] for key in SCHEMA_KEYS if key in definition), {})
            for name, definition in self.definitions.items()
        }

    @property
    def results(self) -> list[Part]:
        return [part for part in self.parts if part.kind == "tool_result"]

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts)


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json | str = field(default_factory=dict)  # a string is a custom tool's free text

    @property
    def text(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass(frozen=True)
class Reply:
    text: str = ""  # with an error status, the message
    calls: Sequence[Call] = ()
    model: str | None = None  # by default the one that was asked for
    refusal: bool = False
    tokens: Tokens | None = None  # by default counted from the text
    status: int = 200
    code: str | None = None  # the provider's name for an error, such as "insufficient_quota"
    body: Json | None = None  # in place of the usual error body
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def error(
        cls, status: int, text: str = "Scripted error.", code: str | None = None, wait: float = 0
    ) -> Self:
        return cls(text, status=status, code=code, headers={"Retry-After": str(wait)})


Script = Callable[[Request], Reply]
