//! San Jego's solver. It finds the margin by asking whether the mover can force a lead of at least so
//! much, for one lead after another.

use std::ops::ControlFlow;

use super::{SanJego, Towers};
use crate::grid::Bitboard;
use crate::random::scramble;
use crate::solver::search::{Problem, mover_wins};
use crate::solver::{Attempt, Key};
use crate::{Game, Outcome, Proof};

/// Proves the result. If the budget ends once the winner is known, the margin is only a lower bound.
pub fn prove<const WORDS: usize>(
    game: &SanJego<WORDS>,
    towers: &Towers<WORDS>,
    attempt: &mut Attempt<'_>,
) -> Option<Proof> {
    let problem = &mut Leads { game, seed: attempt.seed, moves: Vec::new() };
    let root = problem.node(*towers, 0);
    let [mut least, mut most] = root.lead_bounds();
    while least < most {
        // The winner comes first, and then its margin by bisection.
        let middle = if least <= 0 && most >= 0 { 1 } else { (least + most + 1).div_euclid(2) };
        let lead = middle.clamp(least + 1, most);
        match mover_wins(problem, &Node { lead, ..root }, attempt) {
            Some(true) => least = lead,
            Some(false) => most = lead - 1,
            None => break,
        }
    }
    let lead = if least > 0 { least } else { most };
    let exact = least == most;
    let Outcome { winner, margin } = Outcome::from_score(lead + lead.signum(), towers.mover);
    // Each move removes a tower, and a pass may come before it.
    let plies = 2 * root.in_play.len().saturating_sub(1) as u16;
    (exact || least > 0 || most < 0).then_some(Proof { winner, margin, exact, plies })
}

struct Leads<'a, const WORDS: usize> {
    game: &'a SanJego<WORDS>,
    seed: u64,
    moves: Vec<<SanJego<WORDS> as Game>::Move>,
}

/// The mover wins if its highest tower ends up higher than the other side's by at least `lead`.
#[derive(Clone, Copy)]
struct Node<const WORDS: usize> {
    towers: Towers<WORDS>,
    lead: i16,
    in_play: Bitboard<WORDS>,
    /// Bounds on the final height of the highest tower, for the mover and for the other side.
    lowest: [i16; 2],
    highest: [i16; 2],
}

impl<const WORDS: usize> Node<WORDS> {
    fn lead_bounds(&self) -> [i16; 2] {
        [self.lowest[0] - self.highest[1], self.highest[0] - self.lowest[1]]
    }
}

impl<const WORDS: usize> Leads<'_, WORDS> {
    /// A side keeps a tower that is out of play, and the pieces of a group that has only its colour
    /// stay its own. At best it stacks up a whole group in which it has a tower.
    fn node(&self, towers: Towers<WORDS>, lead: i16) -> Node<WORDS> {
        let in_play = self.game.in_play(&towers);
        let sides = [towers.own, towers.opposing];
        let mut lowest = sides.map(|side| towers.highest(side - in_play) as i16);
        let mut highest = lowest;
        for group in self.game.grid.groups(in_play) {
            let pieces = group.squares().map(|square| towers.height(square) as i16).sum();
            for side in (0..2).filter(|&side| !(group & sides[side]).is_empty()) {
                highest[side] = highest[side].max(pieces);
                if (group - sides[side]).is_empty() {
                    lowest[side] = lowest[side].max(towers.highest(group) as i16);
                }
            }
        }
        Node { towers, lead, in_play, lowest, highest }
    }
}

impl<const WORDS: usize> Problem for Leads<'_, WORDS> {
    type Node = Node<WORDS>;

    fn static_result(&mut self, node: &Node<WORDS>) -> Option<bool> {
        let [least, most] = node.lead_bounds();
        (node.lead <= least || node.lead > most).then_some(node.lead <= least)
    }

    /// Of the towers out of play, only each side's highest matters.
    fn key(&self, &Node { ref towers, lead, in_play, lowest, .. }: &Node<WORDS>) -> Key {
        let question = [lead, lowest[0], lowest[1]].map(|x| u64::from(x.cast_unsigned()));
        let question = scramble(question[0] | question[1] << 16 | question[2] << 32);
        let seed = Key::from_salts(|salt| self.seed ^ salt);
        let key_of = |fact: u64| seed.mixed_with(Key { hash: fact, check: fact });
        in_play.squares().fold(key_of(question), |key, square| {
            let content =
                2 * u64::from(towers.height(square)) + u64::from(towers.own.contains(square));
            key.plus(key_of(content << 16 ^ square as u64))
        })
    }

    fn expand(
        &mut self,
        node: &Node<WORDS>,
        mut found: impl FnMut(&mut Self, Node<WORDS>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.game.legal_moves(&node.towers, &mut self.moves);
        (0..self.moves.len()).try_for_each(|index| {
            let child = self.node(self.game.after(&node.towers, self.moves[index]), 1 - node.lead);
            found(self, child)
        })
    }

    /// A high tower that cannot be taken at once is good, and one that can is bad.
    fn move_score(&mut self, &Node { ref towers, lowest, highest, .. }: &Node<WORDS>) -> f32 {
        let exposed = towers.opposing & self.game.grid.neighbours(towers.own);
        let [safe, exposed] =
            [towers.opposing - exposed, exposed].map(|set| towers.highest(set) as i16);
        let bounds = 2 * (lowest[1] - lowest[0]) + highest[1] - highest[0];
        let replies = self.game.mobile(towers.own, towers.opposing).len() as i16;
        (bounds + 2 * (safe - exposed - towers.highest(towers.own) as i16) - 2 * replies).into()
    }
}
