name: CI

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  # The image brings the CUDA toolkit. Some tests act as other users, mount file systems or fix addresses.
  linux:
    runs-on: ubuntu-24.04
    container:
      image: nvidia/cuda:13.0.1-devel-ubuntu24.04
      options: --privileged --init
    timeout-minutes: 120
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git python3-pip
      - uses: actions/checkout@v4
      # CUDA 13 no longer builds for the oldest GPUs that the suite serves.
      - run: python3 -m pip install --target /opt/cuda-12 'nvidia-cuda-nvrtc-cu12==12.8.*' 'nvidia-cuda-runtime-cu12==12.8.*'
      - run: python3 -m pip install --no-deps --target /opt/cutlass 'nvidia-cutlass==4.2.0.0'
      - shell: bash
        env:
          KBUILD_TEST_CUDA_12: /opt/cuda-12/nvidia
          KBUILD_TEST_CUTLASS: /opt/cutlass/cutlass_library/source/include
        run: |
          . scripts/setup.sh
          want_servers
          install_missing
          scripts/test | tee test.log
          .ci/check-skips test.log

  # The wine and qemu routes rely on where Debian 12 puts things.
  cross:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 90
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - shell: bash
        run: |
          scripts/test-cross | tee test.log
          .ci/check-skips test.log

  # MinGW builds kbuild. It then runs outside MSYS2 and any developer prompt, and must find Visual Studio itself.
  windows:
    runs-on: windows-2022
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: msys2/setup-msys2@v2
        with:
          msystem: UCRT64
          pacboy: boost:p cereal:p doctest:p gcc:p meson:p nlohmann-json:p tomlplusplus:p xxhash:p
      - shell: msys2 {0}
        run: |
          meson setup build -Dtests=enabled
          ninja -C build kbuild.exe tests/end_to_end/cross/kbuild-windows-tests.exe
      - run: build/kbuild.exe doctor -v
      - run: build/tests/end_to_end/cross/kbuild-windows-tests.exe
        if: ${{ !cancelled() }}
      - run: build/kbuild.exe verify --device cpu --all-compilers
        if: ${{ !cancelled() }}
      - run: build/kbuild.exe verify --device cpu --set compiler.crt=static
        if: ${{ !cancelled() }}

  macos:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: brew install boost cereal meson nlohmann-json tomlplusplus xxhash
      - run: |
          prefix=$(brew --prefix)
          BOOST_ROOT="$prefix" CPPFLAGS="-isystem $prefix/include" meson setup build -Dtests=disabled
          ninja -C build kbuild
      - run: build/kbuild doctor -v
      - run: build/kbuild verify --device cpu rng reduce conv examples/axpy
