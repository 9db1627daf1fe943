"""What the machine offers: its cores and memory, the target to use, threads and processes."""
