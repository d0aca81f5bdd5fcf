# CPack reads this as it runs. An MPI is needed only under its own launcher, so the plug-ins must not
# make the package depend on one.
set(SHLIBDEPS_EXECUTABLE dpkg-shlibdeps -xlibopenmpi3 -xlibopenmpi3t64 -xlibopenmpi40 -xlibmpich12)
