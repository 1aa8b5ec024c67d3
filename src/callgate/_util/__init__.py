"""Plumbing for the kernel and the add-ons alike. It knows nothing of agents."""
