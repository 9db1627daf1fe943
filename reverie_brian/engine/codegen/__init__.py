"""From Brian2's parsed statements to kernels: what they touch, and the C++ that both back ends share."""
