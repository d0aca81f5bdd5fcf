# The libraries that a build needs, and the pinned sources of those that it can download.
include(${CMAKE_CURRENT_LIST_DIR}/need.cmake)

need(libfmt-dev fmt/core.h TOO_OLD "define FMT_VERSION [1-7]....$"
     SOURCE f/fmtlib/fmtlib_9.1.0+ds1.orig.tar.gz
     SHA256 84ce1c2d0be3a9863935137969dcec6970125caac032f82474640bfc81463583
     CMAKE -DFMT_TEST=OFF -DFMT_DOC=OFF)
need(nlohmann-json3-dev nlohmann/json.hpp TOO_OLD "define NLOHMANN_JSON_VERSION_MINOR .$"
     SOURCE n/nlohmann-json3/nlohmann-json3_3.11.2.orig.tar.gz
     SHA256 d69f9deb6a75e2580465c6c4c5111b89c4dc2fa94e3a85fcd2ffcd9a143d9273
     CMAKE -DJSON_BuildTests=OFF)
need(libeigen3-dev eigen3/Eigen/Core SOURCE e/eigen3/eigen3_3.4.0.orig.tar.bz2
     SHA256 b4c198460eba6f28d34894e3a5710998818515104d6e74e5cc331ce31e46e626
     CMAKE -DEIGEN_BUILD_DOC=OFF)
need(libfast-float-dev fast_float/fast_float.h SOURCE f/fast-float/fast-float_3.9.0.orig.tar.gz
     SHA256 a10443e13748291709b422b2da49fc6753a1a43bf24205d4600595dfe3d811bb)
need(libhwy-dev hwy/highway.h TOO_OLD "define HWY_MAJOR 0"
     SOURCE h/highway/highway_1.0.3.orig.tar.gz
     SHA256 566fc77315878473d9a6bd815f7de78c73734acdcb745c3dde8579560ac5440e
     # Its own installation has the headers of contrib only with a library that takes minutes to build.
     SHELL [[cp -R hwy "$PREFIX/include" && exec >"$PREFIX/lib/pkgconfig/libhwy.pc" &&
             echo "includedir=$PREFIX/include" && echo "Name: libhwy" &&
             echo "Description: Headers alone" && echo "Version: 1.0.3"]])
need(libcli11-dev CLI/Version.hpp TOO_OLD "define CLI11_VERSION_MAJOR 1$"
     SOURCE c/cli11/cli11_2.1.2+ds.orig.tar.xz
     SHA256 8143d20b688e98ccce8e24562d3b68e5f47c12e896c42c7ca8553dbde5bed55d
     CMAKE -DCLI11_BUILD_TESTS=OFF -DCLI11_BUILD_EXAMPLES=OFF -DCLI11_BUILD_DOCS=OFF)
need(libsimdjson-dev simdjson.h TOO_OLD "define SIMDJSON_VERSION [0-2][.]"
     SOURCE s/simdjson/simdjson_3.0.1.orig.tar.gz
     SHA256 156b1bc5eb0561b2bd166b46d191fd3d95a3e709cc63761477d3b7aec2b6e9ed)
need(libutf8proc-dev utf8proc.h SOURCE u/utf8proc/utf8proc_2.8.0.orig.tar.gz
     SHA256 a0a60a79fe6f6d54e7d411facbfcc867a6e198608f2cd992490e46f04b1bcecc)
need(libxxhash-dev xxhash.h SOURCE x/xxhash/xxhash_0.8.1.orig.tar.gz
     SHA256 3bb6b7d6f30c591dd65aaaff1c8b7a5b94d81687998ca9400082c739a690436c
     SHELL [[make libxxhash.a libxxhash.pc MOREFLAGS=-fPIC && cp xxh*.h "$PREFIX/include" &&
             cp libxxhash.a "$PREFIX/lib" && cp libxxhash.pc "$PREFIX/lib/pkgconfig"]])
need(librandom123-dev Random123/philox.h SOURCE libr/librandom123/librandom123_1.14.0+dfsg.orig.tar.xz
     SHA256 0ed9bf1de7732303f35529ff9b42b0ab84e1fbeaad8ba97768440d8e2b109e87
     SHELL [[cp -R include/Random123 "$PREFIX/include"]])
need(libprotozero-dev protozero/pbf_writer.hpp SOURCE p/protozero/protozero_1.7.1.orig.tar.gz
     SHA256 27e0017d5b3ba06d646a3ec6391d5ccc8500db821be480aefd2e4ddc3de5ff99
     SHELL [[cp -R include/protozero "$PREFIX/include"]])
need(libmd-dev sha2.h SOURCE libm/libmd/libmd_1.0.4.orig.tar.xz
     SHA256 f51c921042e34beddeded4b75557656559cf5b1f2448033b4c1eec11c07e530f
     SHELL [[./configure --prefix="$PREFIX" --disable-shared --with-pic && make install]])

# ISA-L needs an assembler of its own. The others are loaded from the system when they are used, so
# the headers must be those of the system's copies.
need(libisal-dev isa-l/igzip_lib.h)
need(libcurl4-openssl-dev curl/curl.h)
need(libpng-dev png.h)
need(libjpeg-dev jpeglib.h)
if(SCHUSS_SBML)
  need(libsbml5-dev sbml/SBMLTypes.h)
endif()
if(SCHUSS_TESTS)
  need(libgtest-dev gtest/gtest.h)
  need(libgmock-dev gmock/gmock.h)
endif()
find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  lack(pkg-config "there is no such program")
elseif(SCHUSS_MPI)
  pkg_check_modules(mpi QUIET ompi-c)  # For its header alone: the library is loaded on demand.
endif()
if(SCHUSS_MPI AND NOT mpi_FOUND)
  lack(libopenmpi-dev "there is no ompi-c.pc (-DSCHUSS_MPI=OFF builds without it)")
endif()
stop_if_packages_lack()

# With one more download, whatever was compiled with the system's headers is compiled again.
file(GLOB built ${downloads}/source/*.installed)
list(LENGTH built count)
if(built)
  add_compile_definitions(SCHUSS_DOWNLOADED=${count})
endif()
