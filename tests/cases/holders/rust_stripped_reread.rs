// In a stripped program, "reader" asks for a second read lock behind the queued "editor", which
// waits for the first. "idler" is parked, on a futex value that an RwLock can have too.
// needs: rustc
// arch: x86_64
// build: rustc -O --edition 2021 --crate-name case {src} -o {exe}
// build: strip {exe}
// verdict: deadlock
// wait: reader rwlock editor
// wait: editor rwlock reader
// wait: idler futex -
// cycle: reader editor
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{sync::RwLock, thread, time::Duration};

static TABLE: RwLock<u32> = RwLock::new(0);
static READING: AtomicBool = AtomicBool::new(false);

fn nap() { thread::sleep(Duration::from_millis(1)) }

#[inline(never)]
fn size() -> u32 { *TABLE.read().unwrap() }

fn reader() {
    let table = TABLE.read().unwrap();
    READING.store(true, SeqCst);
    while TABLE.try_read().is_ok() { nap() }
    println!("ready");
    println!("{}", *table + size());
}

fn editor() {
    while !READING.load(SeqCst) { nap() }
    *TABLE.write().unwrap() += 1;
}

fn idler() { loop { thread::park() } }

fn main() {
    let all = [("idler", idler as fn()), ("reader", reader), ("editor", editor)]
        .map(|(name, run)| thread::Builder::new().name(name.into()).spawn(run).unwrap());
    for thread in all { thread.join().unwrap() }
}
