// Works in names::engine::grind.
mod engine {
    #[inline(never)]
    pub fn grind(mut value: u64) -> u64 {
        for round in 0..200_000_000u64 {
            value = value.wrapping_mul(value | 3).wrapping_add(round);
        }
        value
    }
}

fn main() {
    println!("{}", engine::grind(std::env::args().count() as u64));
}
