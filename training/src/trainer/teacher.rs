//! Distillation: a parent network that cannot grow into the run's architecture labels its first games.

use anyhow::Result;
use rayon::prelude::*;
use sparring_checkpoints::Checkpoint;
use sparring_games::random;

use super::Trainer;
use crate::sources::SelfPlay;

impl Trainer<'_> {
    /// Takes a round of the teacher's games. One that is stopped is played again on resuming.
    pub(super) fn distil(&mut self) -> Result<()> {
        let SelfPlay { game, config, starts, seed, compute } = &self.selfplay;
        let teacher = match &mut self.teacher {
            Some(teacher) => teacher,
            none => {
                let weights = Checkpoint::read(&self.saves.run.teacher())?.weights;
                none.insert(compute.backend.serve(&self.encoding, &weights)?)
            }
        };
        let left = self.counters.positions_to_distil;
        let stop = self.stop;
        let play = |thread: usize| {
            let random = &mut random::stream(*seed, "teacher", &[left, thread as u64]);
            game.teach(&mut *teacher.evaluator(thread)?, starts, config.random_plies, random, stop)
        };
        let threads = (0..self.job.machine.threads).into_par_iter();
        let round: Result<Option<Vec<_>>> = compute.pool.install(|| threads.map(play).collect());
        for record in round?.into_iter().flatten().flatten() {
            let left = &mut self.counters.positions_to_distil;
            *left = left.saturating_sub(record.targets.len() as u64);
            self.counters.positions_distilled += record.targets.len() as u64;
            self.take(record)?;
        }
        if self.counters.positions_to_distil == 0 {
            self.teacher = None;
            self.journal.note("the teacher is done; going on by self-play".into());
        }
        Ok(())
    }
}
