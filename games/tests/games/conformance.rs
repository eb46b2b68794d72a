use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sparring_games::{Crazyhouse, GameSpec, conformance, with_game};

const FAMILY: [&str; 4] = ["clobber", "cannibal", "san-jego", "san-jego-oppose"];

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn check(name: &str, seed: u64, games: u64) {
    with_game!(name.parse::<GameSpec>().unwrap(), game => conformance::check(&game, seed, games));
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_family_conforms_on_any_board(rules in 0..4usize, files in 1..10, ranks in 1..10, seed: u64) {
        check(&format!("{}:{files}x{ranks}", FAMILY[rules]), seed, 2);
    }

    #[test]
    fn crazyhouse_conforms(seed: u64) {
        conformance::check(&Crazyhouse, seed, 1);
    }

    #[test]
    fn connect_four_conforms(seed: u64) {
        check("connect-four", seed, 4);
    }
}

#[test]
fn the_family_conforms_at_the_edges_of_each_bitboard() {
    for rules in FAMILY {
        for board in ["1x1", "19x1", "1x19", "4x4", "8x8", "13x5", "16x8", "19x19"] {
            check(&format!("{rules}:{board}"), 0, if board == "4x4" { 100 } else { 1 });
        }
    }
}
