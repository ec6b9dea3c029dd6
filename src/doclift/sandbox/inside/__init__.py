"""Programs that a sandbox starts beside a command. They use nothing but their standard library."""
