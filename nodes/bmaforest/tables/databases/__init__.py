"""Tables in a database: reading them as a source, and writing scores to them."""
