// One thread keeps a read guard, a writer queues, and then a second reader comes, which the first
// joins. Readers do not keep a reader out, so the second waits for the writer.
// needs: rustc
// arch: x86_64
// build: rustc -O -g --crate-name queued {src} -o {exe}
// verdict: deadlock
// wait: reader rwlock writer
// wait: writer rwlock keeper
// says: with a writer queued
// cycle: keeper reader writer

use std::sync::RwLock;
use std::thread::{sleep, Builder};
use std::time::Duration;

static CONFIG: RwLock<u32> = RwLock::new(0);

fn read_once_a_writer_waits() -> u32 {
    while CONFIG.try_read().is_ok() {
        sleep(Duration::from_millis(5));
    }
    println!("ready");
    *CONFIG.read().unwrap()
}

fn main() {
    let keeper = Builder::new().name("keeper".into()).spawn(|| {
        let config = CONFIG.read().unwrap();
        let _writer = Builder::new().name("writer".into()).spawn(|| *CONFIG.write().unwrap() += 1);
        let reader = Builder::new().name("reader".into()).spawn(read_once_a_writer_waits);
        reader.unwrap().join().unwrap() + *config
    });
    keeper.unwrap().join().unwrap();
}
