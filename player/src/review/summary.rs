//! Where a game went.

use sparring_games::{Game, Side};

use super::{Judgement, Review};

/// A side with no more expected score than this has no chances left.
const HOPELESS: f32 = 0.1;

impl<G: Game> Review<G> {
    /// One sentence on what decided the game, and the index of the move that it names.
    pub fn summary(&self) -> (String, Option<usize>) {
        let numbered = self.line.numbered(&self.game);
        let name = |index: usize| numbered[index].to_string();
        if let Some(index) = self.losing_move {
            let side = self.verdicts[index].side;
            return (format!("{side} lost the game with {}.", name(index)), Some(index));
        }
        let chances = self.chances();
        for side in [Side::White, Side::Black] {
            let own = |white: f32| if side == Side::White { white } else { 1.0 - white };
            // Entry n of the chances is that before the move of index n.
            match chances.iter().rposition(|&white| own(white) > HOPELESS) {
                Some(index) if index < self.verdicts.len() => {
                    return (
                        format!("{side} had no chances left after {}.", name(index)),
                        Some(index),
                    );
                }
                None if !chances.is_empty() => {
                    return (format!("{side} had no chances from the start."), None);
                }
                _ => {}
            }
        }
        let faults =
            (0..self.verdicts.len()).filter(|&at| self.verdicts[at].judgement != Judgement::Ok);
        match faults.max_by(|&a, &b| self.verdicts[a].loss().total_cmp(&self.verdicts[b].loss())) {
            Some(index) => (format!("The costliest move was {}.", name(index)), Some(index)),
            None => ("Neither side made a mistake.".into(), None),
        }
    }
}
