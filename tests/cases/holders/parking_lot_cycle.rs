// A cycle through a parking_lot Mutex and a write-locked RwLock, beside a thread that idles on a
// Condvar and holds nothing.
// needs: cargo librust-parking-lot-dev
// build: mkdir src .cargo && cp {src} src/main.rs
// build: printf '[package]\nname="prog"\nversion="0.1.0"\nedition="2021"\n[dependencies]\nparking_lot="0.12"\n[workspace]\n' > Cargo.toml
// build: printf '[source.crates-io]\nreplace-with="debian"\n[source.debian]\ndirectory="/usr/share/cargo/registry"\n' > .cargo/config.toml
// build: cargo build --offline -q --release && cp target/release/prog {exe}
// verdict: deadlock
// wait: left rwlock right
// wait: right mutex left
// wait: idler condvar -
// cycle: left right
use parking_lot::{Condvar, Mutex, RwLock};
use std::sync::{Arc, Barrier};

struct Shop { orders: Mutex<u32>, prices: RwLock<u32>, open: Mutex<bool>, opened: Condvar, both: Barrier }

fn left(shop: &Shop) {
    let mut orders = shop.orders.lock();
    shop.both.wait();
    *orders += *shop.prices.read();
}

fn right(shop: &Shop) {
    let mut prices = shop.prices.write();
    shop.both.wait();
    println!("ready");
    *prices += *shop.orders.lock();
}

fn idler(shop: &Shop) {
    let mut open = shop.open.lock();
    while !*open { shop.opened.wait(&mut open) }
}

fn main() {
    let shop = Arc::new(Shop { orders: Mutex::new(0), prices: RwLock::new(1), open: Mutex::new(false),
                               opened: Condvar::new(), both: Barrier::new(2) });
    let all = [("idler", idler as fn(&Shop)), ("left", left), ("right", right)].map(|(name, run)| {
        let shop = shop.clone();
        std::thread::Builder::new().name(name.into()).spawn(move || run(&shop)).unwrap()
    });
    for thread in all { thread.join().unwrap() }
}
