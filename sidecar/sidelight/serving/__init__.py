"""The long-running process behind `serve`, `proxy` and `consume`: ports, roles and shutdown."""
