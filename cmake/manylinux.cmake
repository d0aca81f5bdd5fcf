# The toolchain file of scripts/build-wheels. Nothing of the system's goes into the build: all that
# it finds is under the folder in MANYLINUX_ROOT.
set(CMAKE_FIND_ROOT_PATH $ENV{MANYLINUX_ROOT})
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()

set(toolchain $ENV{MANYLINUX_ROOT}/toolchain)
list(APPEND CMAKE_PREFIX_PATH ${toolchain})
set(ENV{PKG_CONFIG_LIBDIR} ${toolchain}/lib/pkgconfig)
unset(ENV{PKG_CONFIG_PATH})
set(CMAKE_C_COMPILER ${toolchain}/bin/x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${toolchain}/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_CXX_FLAGS_INIT -DEIGEN_MPL2_ONLY)  # Refuses Eigen's few files under the LGPL.

# Systems with glibc 2.28 have no C++20 runtime. libgcc stays shared, since glibc ends threads by
# unwinding their stacks with that copy.
set(link_flags -static-libstdc++)
# The compiler's own specs would leave its folder in every binary's search path.
string(APPEND link_flags " -specs=builtin.specs")
set(CMAKE_EXE_LINKER_FLAGS_INIT ${link_flags})
set(CMAKE_MODULE_LINKER_FLAGS_INIT ${link_flags})
set(CMAKE_BUILD_RPATH ${toolchain}/lib)  # So that the wheel gets these libraries, not the system's.
