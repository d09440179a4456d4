"""What each wait waits for. `explaining` is the way in; `events` is the table of what counts on which counter."""
