// Instantiates the standard collections for many types, to give the compiler work.
use std::collections::{BTreeMap, BinaryHeap, HashMap};

fn rank<T: Ord + Clone + std::hash::Hash + std::fmt::Debug>(mut values: Vec<T>) {
    values.sort();
    let tree: BTreeMap<T, usize> = values.iter().cloned().zip(0..).collect();
    let table: HashMap<T, usize> = values.iter().cloned().zip(0..).collect();
    let heap: BinaryHeap<T> = values.into_iter().collect();
    println!("{tree:?} {table:?} {:?}", heap.into_sorted_vec());
}

fn main() {
    let words: Vec<String> = std::env::args().collect();
    rank(words.iter().map(|word| word.len()).collect());
    rank(words.iter().map(|word| (word.len() as u8, word.chars().next())).collect());
    rank(words.iter().map(|word| word.bytes().collect::<Vec<u8>>()).collect());
    rank(words.iter().map(|word| word.parse::<i128>().ok()).collect());
    rank(words.iter().map(std::path::PathBuf::from).collect());
    rank(words);
}
