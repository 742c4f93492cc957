repo:
  namespace: mpirepro
