"""`skewguard run`: starts a harness where no old result can pass for new, and binds its output."""
