"""Launching each agent so that it talks to the gateway and to nothing else."""

from importlib import import_module

from doclift.agents.base import Agent, Assignment, Launch
from doclift.errors import InputError, suggest
from doclift.spec.experiment import AgentSpec

__all__ = ["KINDS", "Agent", "Assignment", "Launch", "agent_class", "make_agent"]

KINDS = {
    "claude": "doclift.agents.claude:Claude",
    "command": "doclift.agents.command:CommandAgent",
}


def make_agent(spec: AgentSpec) -> Agent:
    """An `InputError`'s key is that of the agent's own table, such as "effort"."""
    return agent_class(spec.kind)(spec)


def agent_class(kind: str) -> type[Agent]:
    module, colon, name = KINDS.get(kind, kind).partition(":")
    if not colon:
        mend = f"{suggest(kind, KINDS)} `kind` is the table's name unless you set it."
        raise InputError(f'there is no agent of kind "{kind}"', mend, key="kind")
    try:
        found: type[Agent] = getattr(import_module(module), name)
    except (ImportError, AttributeError, SyntaxError, TypeError, ValueError) as error:
        mend = "Install its module beside doclift, or put its folder on PYTHONPATH."
        raise InputError(f'"{kind}" cannot be imported ({error})', mend, key="kind") from None
    members = [member for member in vars(Agent) if not member.startswith("_")]
    if missing := [member for member in members if not hasattr(found, member)]:
        mend = "Derive it from doclift.agents.adapter.Adapter, which has all but `launch`."
        raise InputError(f'"{kind}" is no agent: it lacks {", ".join(missing)}', mend, key="kind")
    return found
