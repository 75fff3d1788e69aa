"""The diagram of du Toit and de Waal: one module per box, and the arrows in `wiring`."""
