"""The one input gate: reading, roles and levels, encoding."""
