"""A scripted model on loopback that speaks every wire protocol, so that real agents run at no cost."""

from doclift.gateway.prices import Tokens
from doclift.gateway.standin.script import Call, Reply, Request, Script
from doclift.gateway.standin.server import StandIn

__all__ = ["Call", "Reply", "Request", "Script", "StandIn", "Tokens"]
