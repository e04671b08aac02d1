// Usage: slow_rust dot|divide|hash. Each runs for 200 ms.
use std::time::Instant;

// Debian 12's Rust is older than std::hint::black_box.
fn black_box<T: Copy>(value: T) -> T { unsafe { std::ptr::read_volatile(&value) } }

#[inline(never)]
fn dot(values: &[f64]) -> u64 { values.iter().zip(values).map(|(a, b)| a * b).sum::<f64>() as u64 }

#[inline(never)]
fn divide(size: u64) -> u64 {
    let mut hash = 1;
    for i in 0..4000 { hash = (hash * 31 + i) % size; }
    hash
}

#[inline(never)]
fn hash(seed: u64) -> u64 {
    let mut hash = seed;
    for i in 0..4000u64 { hash = (hash >> 3).wrapping_mul(seed) ^ i; }
    hash
}

fn main() {
    let (mode, values, start) = (std::env::args().last().unwrap(), vec![1.5; 4000], Instant::now());
    while start.elapsed().as_millis() < 200 {
        black_box(match &mode[..] { "dot" => dot(black_box(&values)), "divide" => divide(black_box(1 << 40)), _ => hash(black_box(77)) });
    }
}
