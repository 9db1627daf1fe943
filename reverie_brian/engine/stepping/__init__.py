"""From a network to its plan, and from the plan to steps."""
