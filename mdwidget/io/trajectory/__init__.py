"""Recording a run to a DCD, XTC or XYZ file."""
