"""The real daemon and command, used as an operator would use them."""
