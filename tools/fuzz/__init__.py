"""Damages small inputs and stored results, and checks what jaxvos makes of them."""
