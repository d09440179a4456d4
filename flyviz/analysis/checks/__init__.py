"""One file for each check: a function from a solved kernel to findings. `explaining.CHECKS` names them."""
