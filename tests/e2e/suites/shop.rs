#[cfg(test)]
mod tests {
    use std::sync::Mutex;
    use std::thread;

    static TILL: Mutex<u32> = Mutex::new(0);

    fn relock() {
        let first = TILL.lock().unwrap();
        let second = TILL.lock().unwrap();
        assert_eq!(*first, *second);
    }

    #[test]
    fn refunds_twice_with_a_long_name() {
        relock(); // plain
        println!("done");
    }

    #[test]
    fn joins() {
        let clerk = thread::spawn(relock);
        clerk.join().unwrap(); // joins
    }

    #[test]
    fn naps() {
        loop {
            thread::sleep(std::time::Duration::from_millis(10));
        }
    }

    #[test]
    fn computes() {
        let mut turns = 0u64;
        loop {
            unsafe { std::ptr::write_volatile(&mut turns, turns.wrapping_add(1)) };
        }
    }
}
