"""What the readers of all formats share."""

import json
from collections.abc import Hashable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from doclift.actions.logs.conversation import Bill, Conversation, LoggedReply, LogProblem, LogSource
from doclift.actions.logs.lines import JsonRecord, UnreadableLog, read_records
from doclift.actions.model import SKILL, ToolCall
from doclift.agents import built_in
from doclift.wording import count

# What code raises on a record whose shape it does not expect.
BAD_SHAPE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
_LAST_TIME = datetime(9000, 1, 1, tzinfo=UTC).timestamp()
_MOST_TOKENS = 10**12


class LogReader:
    """Adds one source to a conversation. A subclass gives `identify` and `take`."""

    def __init__(self, source: LogSource, conversation: Conversation) -> None:
        self.source = source
        self.conversation = conversation
        self.log = str(source.path)
        self.folder = source.folder
        self.time = source.started
        self.at: str | None = None

    @staticmethod
    def identify(path: Path, record: JsonRecord, rest: Iterator[JsonRecord]) -> LogSource | None:
        """Describe a file, if this is the record with which a log of this format begins."""
        raise NotImplementedError

    def take(self, record: JsonRecord) -> None:
        """Add one record. Raising one of `BAD_SHAPE` counts it as broken."""
        raise NotImplementedError

    def records(self) -> Iterator[tuple[int, JsonRecord | None]]:
        return read_records(self.source.path)

    def read(self) -> None:
        """Add every record, and note what could not be read."""
        self._check_version()
        broken = 0
        first_broken = 0
        try:
            for number, record in self.records():
                try:
                    if record is not None:
                        self.take(record)
                        continue
                except BAD_SHAPE:
                    pass
                broken += 1
                first_broken = first_broken or number
        except UnreadableLog as error:
            self.report(str(error))
        if broken:
            self.report(self.describe_broken(broken, first_broken))

    def describe_broken(self, broken: int, first: int) -> str:
        if broken == 1:
            return f"line {first} is broken"
        return f"{count(broken, 'line')} are broken, from line {first} on"

    def report(self, cause: str) -> None:
        problem = LogProblem(self.log, cause)
        if problem not in self.conversation.problems:
            self.conversation.problems.append(problem)

    def _check_version(self) -> None:
        """A later major version than the tested one may have changed what its records mean."""
        major = (self.source.version or "").partition(".")[0]
        tested = (built_in()[self.source.agent].tested_version or "").partition(".")[0]
        if major.isdecimal() and len(major) < 10 and int(major) > int(tested):
            self.report(f"it is from {self.source.agent} {major}, a version that doclift does not know")

    def check_format(self, version: Any, newest: int) -> None:
        if version is not None and version not in range(newest + 1):
            self.report("its format has a version that doclift does not know")

    def set_time(self, written: Any) -> None:
        """Move to a record's time. A record without one keeps that of the record before."""
        if written is None:
            return
        self.time = seconds(written)
        self.at = written if isinstance(written, str) and len(written) < 40 else iso_time(self.time)
        if self.time < self.conversation.start:
            self.conversation.start = self.time
        if self.time > self.conversation.end:
            self.conversation.end = self.time

    def move_to(self, folder: Any) -> None:
        """Take a record's working folder, if it has one."""
        if folder and isinstance(folder, str):
            self.folder = folder

    def reply(self, key: Hashable, thread: str | None = None) -> LoggedReply:
        """The reply with this key, which an earlier line or another log may have begun."""
        found = self.conversation.replies.get(key)
        if found is None:
            thread = self.source.thread if thread is None else as_text(thread)
            found = LoggedReply(thread, self.time, self.at, self.log)
            self.conversation.replies[key] = found
        return found

    def add_text(self, reply: LoggedReply, text: Any) -> None:
        if as_text(text).strip() and text not in reply.texts:
            reply.texts.append(text)

    def add_call(self, reply: LoggedReply, call_id: Any, tool: Any, arguments: Any) -> ToolCall:
        call_id = as_text(call_id or str(len(reply.calls)))
        call = reply.calls.get(call_id)
        if call is None:
            call = ToolCall(as_text(tool), _arguments(arguments), 0, reply.thread, self.time)
            call.folder = self.folder
            call.at = self.at
            call.source = self.log
            reply.calls[call_id] = call
        elif self.folder != self.source.folder:
            call.folder = self.folder  # a fork gives every copied call the folder in which it started
        self.conversation.calls_by_id[call_id] = call
        return call

    def end_call(self, call_id: Any, *, failed: bool) -> ToolCall | None:
        call = self.conversation.calls_by_id.get(call_id)
        if call:
            call.end = min(call.end, self.time)
            call.failed = call.failed or failed
        return call

    def add_skill(self, key: Hashable, name: str) -> None:
        """Add a skill that the user called by its name."""
        self.add_call(self.reply(("skill", key)), "skill", SKILL, {"name": as_text(name)}).end = self.time

    def add_bill(self, key: Hashable, bill: Bill) -> None:
        """Of two bills for one request, that with more output is from later in the reply."""
        as_text(bill.model)
        earlier = self.conversation.bills.get(key)
        if (bill.input or bill.output) and (earlier is None or bill.output > earlier.output):
            self.conversation.bills[key] = bill


def as_text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError("expected text")
    return value


def optional_text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def tokens(counts: JsonRecord, key: str) -> int:
    value = int(counts.get(key) or 0)
    if not 0 <= value < _MOST_TOKENS:
        raise ValueError("expected a number of tokens")
    return value


def dollars(value: Any) -> float:
    return float(value) if isinstance(value, int | float) and 0 < value < _MOST_TOKENS else 0.0


def seconds(written: Any) -> float:
    """A time as seconds since 1970, from ISO 8601 or from milliseconds."""
    if isinstance(written, str):
        moment = datetime.fromisoformat(written)
        time = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    else:
        time = written / 1000
    if not 0 <= time < _LAST_TIME:
        raise ValueError("expected a time")
    return time


def start_time(written: Any) -> float:
    """As `seconds`, but 0 for what is no time."""
    try:
        return seconds(written)
    except BAD_SHAPE:
        return 0.0


def iso_time(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def text_of(content: Any) -> str:
    """The text of a message, which is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    texts = []
    for block in content or ():
        if isinstance(block, str):
            texts.append(block)
        elif block.get("text") and not block.get("thought"):
            texts.append(block["text"])
    return "".join(texts)


def _arguments(written: Any) -> JsonRecord | str:
    if isinstance(written, str) and written.lstrip().startswith("{"):
        try:
            parsed: JsonRecord = json.loads(written)
        except ValueError:
            return written
        return parsed
    return written if isinstance(written, dict | str) else {}
