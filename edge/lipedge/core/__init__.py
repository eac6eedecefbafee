"""Plain values that every layer shares: frames, geometry, events, reasons and errors."""
