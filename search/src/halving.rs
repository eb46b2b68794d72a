//! Sequential halving at the root, as in Gumbel AlphaZero (Danihelka et al., 2022). The `m` moves with the
//! highest `g + logit`, where `g` is Gumbel noise, share `n` simulations in phases of `n / ⌈log₂ m⌉`. After
//! each phase the half with the lower `g + logit + σ(q̂)` drops out. A move that a proof closes is replaced
//! by the best that was left out.

use crate::child::ChildStats;
use crate::gumbel::Sigma;
use crate::prefetch;

#[derive(Debug, Default)]
pub struct Halving {
    /// Child indices with their noisy logits: first the contenders, then the reserve in order.
    ranking: Vec<(usize, f32)>,
    contenders: usize,
    next_in_round: usize,
    width: usize,
    rounds_left: u32,
    simulations_per_phase: u32,
}

impl Halving {
    pub fn begin(
        &mut self,
        noisy_logits: impl Iterator<Item = f32>,
        width: usize,
        simulations: u32,
    ) {
        self.ranking.clear();
        self.ranking.extend(noisy_logits.enumerate());
        self.ranking.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
        self.width = width.min(self.ranking.len()).min(simulations as usize).max(1);
        self.simulations_per_phase = simulations / self.width.next_power_of_two().ilog2().max(1);
        self.contenders = 0;
        self.next_in_round = 0;
        self.rounds_left = self.phase_rounds();
    }

    pub fn prefetch(&self) {
        prefetch(&self.ranking[..self.contenders]);
    }

    /// The child to simulate next. `root_stats` gives the root's children, and is called once a round.
    pub fn next<'a>(
        &mut self,
        is_open: impl Fn(usize) -> bool,
        root_stats: impl FnOnce() -> (&'a [ChildStats], Sigma),
    ) -> Option<usize> {
        self.next_open(&is_open).or_else(|| {
            let (children, sigma) = root_stats();
            self.start_round(children, sigma);
            self.next_open(&is_open)
        })
    }

    /// The move to play: the open child with the highest `g + logit + σ(q̂)`, preferring visited contenders.
    pub fn winner(&self, children: &[ChildStats], sigma: Sigma) -> Option<usize> {
        let rank = |place: usize| {
            let (index, logit) = self.ranking[place];
            (
                place < self.contenders && children[index].visits > 0.0,
                logit + sigma.of(&children[index]),
            )
        };
        let open = (0..self.ranking.len()).filter(|&place| children[self.ranking[place].0].open);
        let best =
            open.max_by(|&a, &b| rank(a).0.cmp(&rank(b).0).then(rank(a).1.total_cmp(&rank(b).1)));
        best.map(|place| self.ranking[place].0)
    }

    fn next_open(&mut self, is_open: impl Fn(usize) -> bool) -> Option<usize> {
        let place =
            (self.next_in_round..self.contenders).find(|&at| is_open(self.ranking[at].0))?;
        self.next_in_round = place + 1;
        Some(self.ranking[place].0)
    }

    fn phase_rounds(&self) -> u32 {
        (self.simulations_per_phase / self.width as u32).max(1)
    }

    fn start_round(&mut self, children: &[ChildStats], sigma: Sigma) {
        let is_open = |&(index, _): &(usize, f32)| children[index].open;
        let survivors =
            self.ranking[..self.contenders].iter().filter(|entry| is_open(entry)).count();
        self.ranking.retain(is_open);
        if self.rounds_left == 0 {
            let score = |&(index, logit): &(usize, f32)| logit + sigma.of(&children[index]);
            self.ranking[..survivors].sort_unstable_by(|a, b| score(b).total_cmp(&score(a)));
            self.width = (self.width / 2).max(2);
            self.rounds_left = self.phase_rounds();
        }
        self.rounds_left -= 1;
        self.contenders = self.width.min(self.ranking.len());
        self.next_in_round = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(utilities: [f32; 5], closed_once_tried: Option<usize>) -> (Vec<f32>, usize) {
        let mut children = utilities.map(|utility| ChildStats::tried(0.2, 0.0, utility));
        let mut halving = Halving::default();
        halving.begin([0.4, 0.3, 0.2, 0.1, 0.0].into_iter(), 4, 16);
        for _ in 0..16 {
            let root_stats = || (&children[..], Sigma::new(&children, 0.0, 0.1));
            let chosen = halving.next(|index| children[index].open, root_stats).unwrap();
            children[chosen].visits += 1.0;
            children[chosen].open = Some(chosen) != closed_once_tried;
        }
        let winner = halving.winner(&children, Sigma::new(&children, 0.0, 0.1)).unwrap();
        (children.iter().map(|child| child.visits).collect(), winner)
    }

    #[test]
    fn the_better_half_gets_the_second_phase() {
        assert_eq!(run([-0.5, 0.2, -0.4, 0.5, 0.9], None), (vec![2.0, 6.0, 2.0, 6.0, 0.0], 3));
    }

    #[test]
    fn a_closed_move_makes_room_for_the_reserve() {
        assert_eq!(run([-1.0, 0.2, -0.4, 0.5, 0.9], Some(0)), (vec![1.0, 2.0, 2.0, 6.0, 5.0], 4));
    }
}
