// An idle pool whose workers share one receiver: one waits for a job with the mutex held, and the
// others wait for their turn.
// needs: rustc
// arch: x86_64
// build: rustc -O -g {src} -o {exe}
// verdict: asleep|healthy
// leads: none
use std::sync::{mpsc, Arc, Mutex};

fn main() {
    let (sender, receiver) = mpsc::channel::<String>();
    let receiver = Arc::new(Mutex::new(receiver));
    for _ in 0..4 {
        let receiver = Arc::clone(&receiver);
        std::thread::spawn(move || loop {
            let job = receiver.lock().unwrap().recv().unwrap();
            println!("{}", job);
        });
    }
    sender.send("ready".to_string()).unwrap();
    for line in std::io::stdin().lines() {
        sender.send(line.unwrap()).unwrap();
    }
}
