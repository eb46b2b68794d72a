use anyhow::{Result, ensure};
use sparring_games::{Clobber, Crazyhouse, Game, Side, random};
use sparring_search::{Batch, Batcher, Evaluator, Plan, Search, SearchThreads, Uniform};

/// An evaluator that fails after this many batches.
struct Tiring(usize);

impl Evaluator for Tiring {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<()> {
        ensure!(self.0 > 0, "worn out");
        self.0 -= 1;
        Uniform.evaluate(batch)
    }

    fn batch_for_play(&self) -> usize {
        2
    }
}

fn searched<G: Game>(game: &G, plan: Plan, batches: usize) -> Result<Search<G>> {
    let threads = SearchThreads::new(3, || Ok(Box::new(Tiring(batches))))?;
    let mut search = Search::new(game, game.start());
    let mut batcher = Batcher::new(game, 1 << 16);
    search.begin(plan, random::stream(0, "", &[]));
    while !threads.deepen(&mut batcher, &mut search)? {
        // Pruning is only sound when nothing is pending.
        search.prune_to(1 << 18);
    }
    Ok(search)
}

#[test]
fn several_threads_make_exactly_the_simulations_that_were_asked_for() {
    for simulations in [0, 1, 3000] {
        let search = searched(&Crazyhouse, Plan::play(simulations), usize::MAX).unwrap();
        assert_eq!(search.lines().iter().map(|line| line.visits).sum::<u32>(), simulations);
    }
}

#[test]
fn several_threads_prove_a_board_and_report_a_failure() {
    let game = &Clobber::<1>::new("clobber:3x4".parse().unwrap());
    let search =
        searched(game, Plan { solver_budget: 1, ..Plan::play(100_000) }, usize::MAX).unwrap();
    assert_eq!(search.proof().and_then(|proof| proof.winner), Some(Side::Black));
    let failure = searched(&Crazyhouse, Plan::play(3000), 50).err().unwrap();
    assert_eq!(failure.to_string(), "worn out");
}
