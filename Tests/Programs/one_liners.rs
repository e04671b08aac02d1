// Its time is in inlined functions of the standard library, and its leak in a vector's own.
#[inline(never)]
fn scramble(mut value: u64) -> u64 {
    for round in 0..300_000_000u64 {
        value = value.wrapping_mul(6364136223846793005).wrapping_add(round).rotate_left(7);
    }
    value
}

#[inline(never)]
fn hoard() {
    let mut values = Vec::new();
    for value in 0..100_000u64 {
        values.push(std::hint::black_box(value));
    }
    std::mem::forget(std::hint::black_box(values));
}

fn main() {
    hoard();
    std::hint::black_box(scramble(std::hint::black_box(1)));
}
