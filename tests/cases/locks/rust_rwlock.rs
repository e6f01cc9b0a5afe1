// A reader of one RwLock wants to read another, whose writer wants to write the first. The two
// sleep on different words of their locks.
// needs: rustc
// arch: x86_64
// build: rustc -O -g --crate-name rust_rwlock {src} -o {exe}
// verdict: deadlock
// wait: reader rwlock writer
// wait: writer rwlock reader
// cycle: reader writer
// lock: reader ROUTES
// lock: writer CONFIG

use std::sync::{Arc, Barrier, RwLock};
use std::thread::Builder;

static CONFIG: RwLock<u32> = RwLock::new(0);
static ROUTES: RwLock<u32> = RwLock::new(0);

fn main() {
    let all_hold_one = Arc::new(Barrier::new(3));
    let (for_reader, for_writer) = (all_hold_one.clone(), all_hold_one.clone());
    let reader = Builder::new().name("reader".into()).spawn(move || {
        let config = CONFIG.read().unwrap();
        for_reader.wait();
        let routes = ROUTES.read().unwrap();
        *config + *routes
    });
    let _writer = Builder::new().name("writer".into()).spawn(move || {
        let routes = ROUTES.write().unwrap();
        for_writer.wait();
        *CONFIG.write().unwrap() += *routes;
    });
    all_hold_one.wait();
    println!("ready");
    reader.unwrap().join().unwrap();
}
