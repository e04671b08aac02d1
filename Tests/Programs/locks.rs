// One thread keeps a mutex for long, while others pass it on and one waits on a condition variable.
use std::sync::{Condvar, Mutex, RwLock};
use std::thread::{sleep, spawn};
use std::time::Duration;

static TABLE: Mutex<u64> = Mutex::new(0);
static INDEX: RwLock<u64> = RwLock::new(0);
static IDLE: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new());

#[inline(never)]
fn hog() {
    let mut guard = TABLE.lock().unwrap();
    sleep(Duration::from_millis(5));
    *guard += 1;
}

// It ends with a jump to the standard library, which is in the same file.
#[inline(never)]
fn rebuild() {
    let mut guard = INDEX.write().unwrap();
    sleep(Duration::from_millis(2));
    *guard += 1;
}

fn main() {
    spawn(|| drop(IDLE.1.wait(IDLE.0.lock().unwrap())));
    for _ in 0..3 {
        spawn(|| loop {
            *TABLE.lock().unwrap() += 1;
            drop(INDEX.read());
            sleep(Duration::from_micros(500));
        });
    }
    for _ in 0..30 {
        hog();
        sleep(Duration::from_millis(1));
    }
    for _ in 0..20 {
        rebuild();
        sleep(Duration::from_millis(1));
    }
}
