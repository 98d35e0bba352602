suite_embedded = [] # Compiled on the user's machine.
suite_checks = files('suite.cpp') # Checks and timings, in the worker.

subdir('common')
subdir('limits')
subdir('rng')
subdir('reduce')
subdir('conv')
