"""The parts of `compare_relays`: an upstream, the relays to compare, and the loads."""
