//! The killer heuristic: a move that won in the positions just searched at a ply is tried early there.
//!
//! Such a move is likely to win again. Answering different moves alike also leads to the same
//! positions, which the transposition table then has.

/// How many of each ply's last winning moves are kept.
const KEPT: usize = 32;

#[derive(Default)]
pub struct Killers {
    by_ply: Vec<Recent>,
}

/// A ring buffer of moves.
#[derive(Clone)]
struct Recent {
    moves: [u16; KEPT],
    oldest: usize,
}

impl Killers {
    pub fn record(&mut self, ply: u16, winning_move: u16) {
        let ply = usize::from(ply);
        if self.by_ply.len() <= ply {
            self.by_ply.resize(ply + 1, Recent { moves: [u16::MAX; KEPT], oldest: 0 });
        }
        let Recent { moves, oldest } = &mut self.by_ply[ply];
        moves[*oldest] = winning_move;
        *oldest = (*oldest + 1) % KEPT;
    }

    /// The share of the last wins at `ply` that `candidate` had.
    pub fn share(&self, ply: u16, candidate: u16) -> f32 {
        let moves = self.by_ply.get(usize::from(ply)).map(|recent| recent.moves);
        let wins = moves.map_or(0, |moves| moves.map(|m| u16::from(m == candidate)).iter().sum());
        f32::from(wins) / KEPT as f32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_counts_the_last_wins_of_one_ply() {
        let mut killers = Killers::default();
        (0..KEPT).for_each(|_| killers.record(3, 7));
        (0..KEPT / 4).for_each(|_| killers.record(3, 0));
        assert_eq!([7, 0, 8].map(|candidate| killers.share(3, candidate)), [0.75, 0.25, 0.0]);
        assert_eq!([2, 4].map(|ply| killers.share(ply, 0)), [0.0; 2]);
    }
}
