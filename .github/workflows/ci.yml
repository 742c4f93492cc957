name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    # The regression suite names Debian 12's MPIs, and the Slurm tests need root and namespaces.
    container:
      image: debian:12
      options: --privileged --shm-size=2g --init
    steps:
      - uses: actions/checkout@v4
      - run: ci/test.sh
