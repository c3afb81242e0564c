"""The audits. Each is a small class with one method; `registry` lists them."""
