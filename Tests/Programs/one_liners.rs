// Its time is in inlined functions of the standard library, and its leak in a vector's own.
#[inline(never)]
fn scramble(mut value: u64, rounds: u64) -> u64 {
    for round in 0..rounds {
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

#[inline(never)]
fn closures() {
    let once = |value| scramble(value, 30_000_000) + 1;
    let thrice = |value| scramble(value, 90_000_000) + 1;
    std::hint::black_box(thrice(once(std::hint::black_box(1))));
}

fn main() {
    closures();
    hoard();
    std::hint::black_box(scramble(std::hint::black_box(1), 100_000_000));
}
