test_sources += files('found_test.cpp', 'targets.cpp', '../../toolchains/nvidia/nvrtc_differences.cpp', '../../toolchains/nvidia/nvrtc_survey.cpp', '../../toolchains/nvidia/nvrtc_tokens.cpp')
