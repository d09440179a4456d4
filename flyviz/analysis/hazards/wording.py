"""What a rule's second instruction does, where several rules say the same."""

READS = "{registers} is read after {first} writes it"
USES = "{registers} is used after {first} writes it"
OVERWRITES = "{registers} is overwritten after {first} writes it"
OVERWRITES_SOURCE = "{registers} is overwritten after {first} reads it"
ACCUMULATES = "{registers} is read as the accumulator after {first} writes it"
FOLLOWS_EXEC = "This follows the write of {registers} by {first}"
FOLLOWS = "This follows {first}"
