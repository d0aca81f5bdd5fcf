#pragma once

namespace schuss::cli {

/// Puts the heap's first megabytes on huge pages. A job of a few milliseconds would otherwise spend
/// a fifth of them in page faults.
void start_heap_on_huge_pages();

}  // namespace schuss::cli
