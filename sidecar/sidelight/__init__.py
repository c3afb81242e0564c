"""Sidelight's Python API."""
