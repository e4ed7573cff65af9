"""Judge the weights of a multi-task problem, or of stage 1 of a weighted one."""
