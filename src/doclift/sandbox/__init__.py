"""Isolation: where agents, checks and setup run."""

from collections.abc import Sequence
from pathlib import Path

from doclift.errors import InputError
from doclift.sandbox.base import Box, Command, Finished, Layer, Sandbox, SandboxError, Written
from doclift.sandbox.bwrap import BwrapSandbox
from doclift.sandbox.folders import discard
from doclift.sandbox.process import ProcessSandbox
from doclift.spec.experiment import SandboxSpec

__all__ = [
    "Box",
    "Command",
    "Finished",
    "Layer",
    "Sandbox",
    "SandboxError",
    "Written",
    "discard",
    "make_sandbox",
]


def make_sandbox(spec: SandboxSpec, *, folder: Path, private: Sequence[Path], scratch: Path) -> Sandbox:
    """The sandbox that `spec` asks for, or an `InputError` that says why it cannot work here.

    Relative paths start at `folder`. Nothing in `private` is visible inside. Boxes live in `scratch`.
    """
    kinds = {"bwrap": BwrapSandbox, "process": ProcessSandbox}
    try:
        scratch.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        mend = "Set DOCLIFT_CACHE to a folder that you can write to."
        raise InputError(f"cannot be made ({error.strerror})", mend, file=scratch) from None
    hidden = [path.resolve() for path in (*private, scratch)]
    sandbox: Sandbox = kinds[spec.kind](spec, folder.absolute(), hidden, scratch.resolve())
    return sandbox
