//! Sequential halving at the root: a few moves share the simulations, round by round, and the
//! worse half drops out. A move that a proof closes is replaced by the next in line.

use crate::arm::Arm;
use crate::gumbel::Sigma;

#[derive(Debug, Default)]
pub struct Halving {
    /// Arm indices with their noisy logits: first the contenders, then the reserve in order.
    line: Vec<(usize, f32)>,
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
        self.line.clear();
        self.line.extend(noisy_logits.enumerate());
        self.line.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
        self.width = width.min(self.line.len()).min(simulations as usize).max(1);
        self.simulations_per_phase = simulations / self.width.next_power_of_two().ilog2().max(1);
        (self.contenders, self.next_in_round, self.rounds_left) = (0, 0, self.phase_rounds());
    }

    /// The arm to simulate next. `survey` gives the root's arms, and is called once a round.
    pub fn next<'a>(
        &mut self,
        is_open: impl Fn(usize) -> bool,
        survey: impl FnOnce() -> (&'a [Arm], Sigma),
    ) -> Option<usize> {
        self.next_open(&is_open).or_else(|| {
            let (arms, sigma) = survey();
            self.start_round(arms, sigma);
            self.next_open(&is_open)
        })
    }

    /// The best open contender, preferring those that were tried.
    pub fn winner(&self, arms: &[Arm], sigma: Sigma) -> Option<usize> {
        let rank = |place: usize| {
            let (index, logit) = self.line[place];
            (place < self.contenders && arms[index].visits > 0.0, logit + sigma.of(&arms[index]))
        };
        let open = (0..self.line.len()).filter(|&place| arms[self.line[place].0].open);
        let best =
            open.max_by(|&a, &b| rank(a).0.cmp(&rank(b).0).then(rank(a).1.total_cmp(&rank(b).1)));
        best.map(|place| self.line[place].0)
    }

    fn next_open(&mut self, is_open: impl Fn(usize) -> bool) -> Option<usize> {
        let place = (self.next_in_round..self.contenders).find(|&at| is_open(self.line[at].0))?;
        self.next_in_round = place + 1;
        Some(self.line[place].0)
    }

    fn phase_rounds(&self) -> u32 {
        (self.simulations_per_phase / self.width as u32).max(1)
    }

    fn start_round(&mut self, arms: &[Arm], sigma: Sigma) {
        let is_open = |&(index, _): &(usize, f32)| arms[index].open;
        let survivors = self.line[..self.contenders].iter().filter(|entry| is_open(entry)).count();
        self.line.retain(is_open);
        if self.rounds_left == 0 {
            let score = |&(index, logit): &(usize, f32)| logit + sigma.of(&arms[index]);
            self.line[..survivors].sort_unstable_by(|a, b| score(b).total_cmp(&score(a)));
            self.width = (self.width / 2).max(2);
            self.rounds_left = self.phase_rounds();
        }
        self.rounds_left -= 1;
        (self.contenders, self.next_in_round) = (self.width.min(self.line.len()), 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(utilities: [f32; 5], closed_once_tried: Option<usize>) -> (Vec<f32>, usize) {
        let mut arms = utilities.map(|utility| Arm::tried(0.2, 0.0, utility));
        let mut halving = Halving::default();
        halving.begin([0.4, 0.3, 0.2, 0.1, 0.0].into_iter(), 4, 16);
        for _ in 0..16 {
            let survey = || (&arms[..], Sigma::new(&arms, 0.0, 0.1));
            let chosen = halving.next(|index| arms[index].open, survey).unwrap();
            arms[chosen].visits += 1.0;
            arms[chosen].open = Some(chosen) != closed_once_tried;
        }
        let winner = halving.winner(&arms, Sigma::new(&arms, 0.0, 0.1)).unwrap();
        (arms.iter().map(|arm| arm.visits).collect(), winner)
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
