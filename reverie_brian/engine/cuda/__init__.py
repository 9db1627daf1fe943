"""The GPU back end: one CUDA kernel that stays in the step loop, on copies of the arrays."""
