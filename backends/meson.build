parts += [['cuda', files('cuda/driver.cpp', 'cuda/targets.cpp')]]
