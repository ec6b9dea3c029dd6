"""An arm's MCP servers, which run on the host behind a filter."""
