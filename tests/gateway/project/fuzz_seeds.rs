//! The fuzz targets' seeds, among which anything that fuzzing finds is kept.

use std::fs;

use steadygate::internals::fuzz;

fn each_seed(folder: &str, check: fn(&[u8])) {
    let seeds =
        fs::read_dir(format!("{}/fuzz/seeds/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let seeds: Vec<Vec<u8>> = seeds.map(|seed| fs::read(seed.unwrap().path()).unwrap()).collect();
    assert!(!seeds.is_empty());
    for mut seed in seeds {
        // The first byte holds a target's choices.
        for first in 0..=u8::MAX {
            seed[0] = first;
            check(&seed);
        }
    }
}

#[test]
fn the_scanners_promises_hold_on_its_seeds() {
    each_seed("streams", fuzz::sse_scanner);
}

#[test]
fn the_readers_and_the_splices_promises_hold_on_their_seeds() {
    each_seed("requests", fuzz::request_reader);
    each_seed("requests", fuzz::splice);
}

#[test]
fn the_promises_of_translation_hold_on_all_seeds() {
    each_seed("requests", fuzz::translation);
    each_seed("streams", fuzz::translation);
}
