"""The certificate of multi-task problems, whose losses and penalty wMTL shares."""
