"""The `paper` preset: du Toit and de Waal's own boxes. See docs/method.md."""
