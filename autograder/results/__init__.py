"""From reports to the gradebook, feedback and exports."""
