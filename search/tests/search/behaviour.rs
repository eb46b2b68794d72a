use anyhow::Result;
use sparring_games::{Clobber, Crazyhouse, Game, SanJego, Side, Symmetry, random};
use sparring_search::{Batch, Batcher, Evaluator, Plan, Progress, Search, SelectionRule, Uniform};

use crate::{GUMBEL, searched};

/// Answers from the inputs and the actions, so that any mix-up shows.
struct Scripted<F>(F);

impl<F: FnMut(&[u8]) -> [f32; 4] + Send> Evaluator for Scripted<F> {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<()> {
        batch.logits = batch.actions.iter().map(|&action| f32::from(action) / 10_000.0).collect();
        batch.values =
            batch.inputs.chunks(batch.inputs.len() / batch.len()).map(&mut self.0).collect();
        Ok(())
    }
}

#[test]
fn mirror_images_share_an_evaluation_and_get_mirrored_policies() {
    let game = Clobber::<1>::new("clobber:6x6".parse().unwrap());
    let mut state = game.start();
    random::play_random_moves(&game, &mut state, 3, &mut random::stream(1, "", &[]));
    let mut batcher = Batcher::new(&game, 1 << 16);
    let mut best = |symmetry| {
        let mut search = Search::new(&game, game.transform(&state, symmetry));
        batcher.finish(&mut search, &mut Scripted(|_: &[u8]| [0.5, 0.0, 0.5, 0.0])).unwrap();
        search.best_move().unwrap()
    };
    let unturned = best(Symmetry::IDENTITY);
    for &symmetry in game.symmetries(&state) {
        assert_eq!(best(symmetry), game.transform_move(unturned, symmetry));
    }
    assert_eq!((batcher.counts.evaluations, batcher.counts.cache_hits), (1, 8));
}

#[test]
fn search_follows_the_value_for_either_colour() {
    let shape = Crazyhouse.shape();
    let pocket = |name| shape.planes.iter().position(|plane| *plane == name).unwrap();
    let own = pocket("own queens in pocket");
    let opposing = pocket("opposing queens in pocket");
    let mut likes_queens = Scripted(|planes: &[u8]| {
        let lead = 0.4 * (f32::from(planes[own]) - f32::from(planes[opposing]));
        [0.5 + lead, 0.0, 0.5 - lead, 0.0]
    });
    for (fen, capture) in [("7k/8/8/q7/8/1N6/8/7K w", "b3a5"), ("7k/8/1n6/8/Q7/8/8/7K b", "b6a4")] {
        for rule in [SelectionRule::Puct, GUMBEL] {
            let plan = Plan { rule, ..Plan::play(64) };
            let search =
                searched(&Crazyhouse, Crazyhouse.parse_fen(fen).unwrap(), plan, &mut likes_queens);
            assert_eq!(Crazyhouse.uci(search.best_move().unwrap()), capture, "{rule:?}");
            assert!(search.lines()[0].value.unwrap().seen_by(search.mover()).win > 0.55);
        }
    }
}

#[test]
fn a_larger_margin_is_preferred_among_wins() {
    let game = SanJego::<1>::new("san-jego:5x1".parse().unwrap());
    let search =
        searched(&game, game.parse_fen("pP(5)p(3)1p w").unwrap(), Plan::play(100), &mut Uniform);
    assert_eq!(game.uci(search.best_move().unwrap()), "b1c1");
    assert_eq!(
        search.proof().map(|proof| (proof.winner, proof.margin)),
        Some((Some(Side::White), 7))
    );
}

#[test]
fn the_subtree_is_reused() {
    let mut search = searched(&Crazyhouse, Crazyhouse.start(), Plan::play(2000), &mut Uniform);
    let best = search.lines().remove(0);
    search.play(best.moves[0]);
    assert_eq!(1 + search.lines().iter().map(|line| line.visits).sum::<u32>(), best.visits);
    assert_eq!(Some(search.value()), best.value);
}

#[test]
fn pending_leaves_spread_over_the_tree() {
    let mut search = searched(&Crazyhouse, Crazyhouse.start(), Plan::play(200), &mut Uniform);
    let mut batcher = Batcher::new(&Crazyhouse, 0);
    search.begin(Plan::play(200), random::stream(0, "", &[]));
    for leaf in 0..16 {
        assert_eq!(
            batcher.advance(0, &mut search),
            Progress::Queued,
            "leaf {leaf} ran into another"
        );
    }
}

#[test]
fn restricting_the_root_hides_the_other_moves() {
    let mut search =
        Search::new(&Crazyhouse, Crazyhouse.parse_fen("6k1/5ppp/8/8/8/8/8/R3K3 w").unwrap());
    let quiet = Crazyhouse.parse_move(search.position(), "Kd1").unwrap();
    search.restrict(vec![quiet]);
    search.begin(Plan::play(50), random::stream(0, "", &[]));
    Batcher::new(&Crazyhouse, 0).finish(&mut search, &mut Uniform).unwrap();
    assert_eq!((search.best_move(), search.lines().len()), (Some(quiet), 1));
}

#[test]
fn a_broken_network_is_an_error() {
    let mut search = Search::new(&Crazyhouse, Crazyhouse.start());
    let result =
        Batcher::new(&Crazyhouse, 0).finish(&mut search, &mut Scripted(|_: &[u8]| [f32::NAN; 4]));
    assert!(result.unwrap_err().to_string().contains("not finite"));
}
