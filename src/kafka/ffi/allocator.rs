//! jemalloc in place of glibc's malloc, for librdkafka as well as for Rust.
//!
//! librdkafka allocates each record on one thread and frees it on another. glibc takes a lock for
//! each, which is over a third of a replay, and keeps each thread's highest use for good.

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// One arena, so that what one thread frees another can use. Huge pages and large caches would
/// swell a sidecar, so a thread caches nothing larger than what librdkafka takes for a record.
// SAFETY: jemalloc reads this symbol as a pointer to a C string, and nothing else has its name.
#[unsafe(export_name = "malloc_conf")]
static SETTINGS: &u8 =
    &c"narenas:1,dirty_decay_ms:1000,tcache_max:320,thp:never".to_bytes_with_nul()[0];
