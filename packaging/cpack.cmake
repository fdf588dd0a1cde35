# Read by cpack. Only the module for mpirun links with Open MPI, so the package recommends that, and does not need it.
find_program(shlibdeps dpkg-shlibdeps)
if(shlibdeps)
  set(SHLIBDEPS_EXECUTABLE ${shlibdeps} -xlibopenmpi3 -xlibopenmpi3t64 -xlibopenmpi40)
endif()
