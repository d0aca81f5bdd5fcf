# The conda environment that builds the wheels, against glibc 2.28. CMake fetches the other
# libraries, and links them statically.
channels: [conda-forge, nodefaults]
dependencies:
  - gxx_linux-64 12.*
  - sysroot_linux-64 2.28.*
  - pkg-config
  - patchelf
  # The wheels carry these.
  - isa-l
  - libmd
  - libjpeg-turbo
  # For their headers alone.
  - libcurl
  - libsbml
