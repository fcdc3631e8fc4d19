"""The parts of a report beyond its metrics. Each is worked out when it is first asked for."""
