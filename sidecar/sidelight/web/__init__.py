"""The pages and the JSON API on the admin port."""
