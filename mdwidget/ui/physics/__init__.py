"""What the widget computes of a simulation and says about it. Nothing here is a widget."""
