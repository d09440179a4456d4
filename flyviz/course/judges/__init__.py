"""How answers are judged: by what the product itself says of them."""
