"""The routes that reach a model, and the protocol that each speaks."""

import re
from dataclasses import dataclass
from typing import Any

from doclift.gateway.settings import Api
from doclift.gateway.wire import anthropic, chat, gemini, responses
from doclift.gateway.wire.base import Json, Wire, dig, string

GEMINI_MODEL = r"/v1(?:alpha|beta)?/models/(?P<model>\w[\w.@-]*)"
HOLDERS = {"messages", "input", "contents", "content", "parts", "output", "source", "fileData", "file_data"}
LINKS = {"url", "image_url", "file_url", "fileUri", "file_uri"}


@dataclass(frozen=True)
class Route:
    api: Api
    pattern: str
    wire: Wire
    billed: bool = True

    def model(self, path: str, body: Json) -> str | None:
        named = re.search(GEMINI_MODEL, path)
        return named["model"] if named else string(body.get("model")) or None


ROUTES = (
    Route("anthropic", "/v1/messages", anthropic),
    Route("anthropic", "/v1/messages/count_tokens", anthropic, billed=False),
    Route("openai", "/v1/chat/completions", chat),
    Route("openai", "/v1/responses(/compact)?", responses),
    Route("openai", "/v1/responses/input_tokens", responses, billed=False),
    Route("gemini", GEMINI_MODEL + ":(generateContent|streamGenerateContent)", gemini),
    Route("gemini", GEMINI_MODEL + ":countTokens", gemini, billed=False),
)


def route_for(method: str, path: str) -> Route | None:
    return next((route for route in ROUTES if method == "POST" and re.fullmatch(route.pattern, path)), None)


def linked_file(body: Json) -> str | None:
    """The address of an image or document that the provider would fetch from the web."""
    pending: list[Any] = [body]
    while pending:
        holder = pending.pop()
        for key, value in holder.items() if isinstance(holder, dict) else ():
            if key in LINKS and (link := string(dig(value, "url") or value))[:4].lower() == "http":
                return link
            is_arguments = key == "input" and "name" in holder  # of a tool that the agent ran itself
            if key in HOLDERS and not is_arguments:
                pending += value if isinstance(value, list) else [value]
    return None


def error_body(api: Api, status: int, message: str, code: str | None = None) -> Json:
    """An error in the shape that this API's clients expect."""
    kinds = {
        401: ("authentication_error", "UNAUTHENTICATED"),
        403: ("permission_error", "PERMISSION_DENIED"),
        404: ("not_found_error", "NOT_FOUND"),
        429: ("rate_limit_error", "RESOURCE_EXHAUSTED"),
        529: ("overloaded_error", "UNAVAILABLE"),
    }
    usual = ("invalid_request_error", "INVALID_ARGUMENT") if status < 500 else ("api_error", "INTERNAL")
    kind, google_kind = kinds.get(status, usual)
    if api == "anthropic":
        return {"type": "error", "error": {"type": code or kind, "message": message}}
    if api == "gemini":
        return {"error": {"code": status, "message": message, "status": code or google_kind}}
    return {"error": {"message": message, "type": code or kind, "param": None, "code": code}}
