// Boxed jobs come through a channel. Each sends a further job, and waits for its reply.
// needs: rustc
// arch: x86_64
// build: rustc --edition 2021 -O -g {src} -o {exe}
// verdict: stalled
// culprit: worker*

use std::sync::{mpsc::channel, Arc, Mutex};
use std::thread::Builder;

type Job = Box<dyn FnOnce() + Send>;

fn main() {
    let (jobs, queue) = channel::<Job>();
    let queue = Arc::new(Mutex::new(queue));
    for _ in 0..2 {
        let pool = jobs.clone();
        let request = move || {
            let (reply, replies) = channel();
            pool.send(Box::new(move || reply.send(7).unwrap())).unwrap();
            println!("{}", replies.recv().unwrap());
        };
        jobs.send(Box::new(request)).unwrap();
    }
    for number in 0..2 {
        let queue = queue.clone();
        let work = move || loop {
            let job = queue.lock().unwrap().recv().unwrap();
            job();
        };
        Builder::new().name(format!("worker{number}")).spawn(work).unwrap();
    }
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
}
