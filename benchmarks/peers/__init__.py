"""The other programs, configured as their own users would for speed."""

import ctypes

# glibc hands large blocks back to the kernel at once, and a framework that allocates in every step
# then spends its time on page faults. This keeps them: M_TRIM_THRESHOLD and M_MMAP_MAX.
ctypes.CDLL(None).mallopt(-1, 2**31 - 1)
ctypes.CDLL(None).mallopt(-4, 0)
