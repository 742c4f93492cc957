repo:
  namespace: mpirepro
  api: v2.0
