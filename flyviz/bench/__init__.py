"""Wait microbenchmarks. `running` is the way in; `studies` says what is timed, and `devices/` where."""
