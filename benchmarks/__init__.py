"""Times schuss beside its peers. `make bench` runs it."""

import os

# This holds the peers to AVX2 too. They read their settings as they load.
if os.environ.get("SCHUSS_INSTRUCTION_SET") == "avx2":
    os.environ.update(
        ATEN_CPU_CAPABILITY="avx2",
        ONEDNN_MAX_CPU_ISA="AVX2",
        MKL_ENABLE_INSTRUCTIONS="AVX2",
        OPENBLAS_CORETYPE="Haswell",
        XLA_FLAGS="--xla_cpu_max_isa=AVX2",
    )
