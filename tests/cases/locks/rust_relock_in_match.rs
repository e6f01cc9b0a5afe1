// A guard lives to the end of the match that it was made for, and an arm locks again. Both unlocks
// are inlined into one frame, and a second thread rules out any argument by elimination.
// needs: rustc
// arch: x86_64
// build: rustc -O -g --crate-name relock {src} -o {exe}
// verdict: deadlock
// wait: worker mutex worker
// cycle: worker

use std::sync::{Arc, Mutex};
use std::thread::Builder;

fn main() {
    let queue = Arc::new(Mutex::new(vec![1]));
    let worker = Builder::new().name("worker".into()).spawn(move || {
        println!("ready");
        match queue.lock().unwrap().pop() {
            Some(job) => queue.lock().unwrap().push(job),
            None => {}
        };
    });
    worker.unwrap().join().unwrap();
}
