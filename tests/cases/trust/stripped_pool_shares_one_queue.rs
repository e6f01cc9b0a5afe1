// The same pool as in pool_shares_one_queue.rs, stripped, so that no frame has a name.
// needs: rustc
// arch: x86_64
// build: rustc -O -C strip=symbols {src} -o {exe}
// verdict: asleep|healthy
// leads: none
include!("pool_shares_one_queue.rs");
