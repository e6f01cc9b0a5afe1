// A write guard is leaked, so no thread may be named. The waiter reads in a loop: its next acquire,
// on paper, takes the count past its top, which is no release.
// needs: rustc
// arch: x86_64
// build: rustc -O -g --crate-name forgotten {src} -o {exe}
// verdict: stalled
// wait: reader rwlock -

use std::sync::RwLock;
use std::thread::Builder;

static CONFIG: RwLock<u32> = RwLock::new(0);
static mut SEEN: u32 = 0;

fn main() {
    std::mem::forget(CONFIG.write());
    let reader = Builder::new().name("reader".into()).spawn(|| {
        println!("ready");
        loop {
            let first = *CONFIG.read().unwrap();
            let second = *CONFIG.read().unwrap();
            unsafe { std::ptr::addr_of_mut!(SEEN).write_volatile(first + second) };
        }
    });
    reader.unwrap().join().unwrap()
}
