"""Hardware facts as tables, one family a file. `catalogue` joins them; `porting/` moves values between GPUs."""
