"""What the report and the monitoring page share: the frame, number formats, charts, statistics."""
