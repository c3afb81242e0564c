"""Fixtures for the real components, each started once and only when a test asks for it."""
