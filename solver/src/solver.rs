//! Proves the positions of a game, and finds the moves and the lines of play that achieve their results.

use anyhow::Result;
use sparring_games::solver::{self, Prove};
use sparring_games::{Game, Outcome, Proof, Side, Solution};

use crate::{LongSearch, Options};

/// The nodes that a position gets before the caller is asked to order its moves.
const NODES_BEFORE_ORDERING: u64 = 100_000;
/// A line of play ends where finding its next move takes more than this many nodes for each candidate.
const NODES_IN_A_LINE: u64 = 1 << 20;

/// The nodes that each move gets, round after round, so that no hard move holds up an easy one.
fn budgets() -> impl Iterator<Item = u64> {
    [0, 1].into_iter().chain((3..32).map(|power| 1 << (2 * power)))
}

/// The [`Outcome::score`] of a proof.
pub(crate) fn score(Proof { winner, margin, .. }: Proof, side: Side) -> i16 {
    Outcome { winner, margin }.score(side)
}

/// Whether a move of `mover` from a position with `proof` to one with `next` keeps the result.
fn keeps(proof: Proof, next: Proof, mover: Side) -> bool {
    let wanted = score(proof, mover);
    // A loser whose margin is still open may lose by much more.
    score(next, mover) >= wanted && (next.exact || wanted > 0 || !proof.exact)
}

fn proof_of_ending<G: Game>(game: &G, state: &G::State) -> Option<Proof> {
    game.ending(state).map(|outcome| Solution { outcome, plies: 0 }.into())
}

pub struct Solver<'a, G: Game> {
    game: G,
    pub search: LongSearch<'a>,
}

impl<'a, G: Game> Solver<'a, G> {
    /// See [`LongSearch::new`].
    pub fn new(game: &G, options: &Options, watch: &'a dyn Fn(u64) -> bool) -> Result<Self> {
        let mut search = LongSearch::new(&game.name(), options, watch)?;
        search.is_long = game.prover().finds_only_short_wins();
        Ok(Self { game: game.clone(), search })
    }

    /// Proves the result of `state`. Returns `None` if it is stopped first, or the game's solver cannot tell.
    pub fn prove(&mut self, state: &G::State) -> Result<Option<Proof>> {
        let proof = self.prove_within(state, u64::MAX)?;
        Ok(proof.or_else(|| self.recall(state, 0)))
    }

    /// Proves `state` within about this many `nodes`. The proof may then leave the margin open.
    pub fn prove_within(&mut self, state: &G::State, nodes: u64) -> Result<Option<Proof>> {
        let Self { game, search } = self;
        match proof_of_ending(game, state) {
            Some(proof) => Ok(Some(proof)),
            None => search.prove_within(&|attempt| solver::prove(game, state, attempt), nodes),
        }
    }

    fn recall(&mut self, state: &G::State, nodes: u64) -> Option<Proof> {
        let Self { game, search } = self;
        proof_of_ending(game, state)
            .or_else(|| search.recall(&|attempt| solver::prove(game, state, attempt), nodes))
    }

    /// Proves a position like [`Solver::prove`], but in the first `plies` plies tries the moves in the order
    /// that `order` returns.
    pub fn prove_in_order(
        &mut self,
        state: &G::State,
        plies: u32,
        order: &mut impl FnMut(&G::State) -> Result<Vec<G::Move>>,
    ) -> Result<Option<Proof>> {
        if plies > 0 && self.prove_within(state, NODES_BEFORE_ORDERING)?.is_none() {
            for choice in order(state)? {
                let proof =
                    self.prove_in_order(&self.game.after(state, choice), plies - 1, order)?;
                if proof.is_none_or(|proof| proof.winner == Some(self.game.mover(state))) {
                    break;
                }
            }
        }
        self.prove(state)
    }

    /// Returns every legal move of an unfinished position, with the proof of the position after it. If the
    /// solver is stopped first, a move has only what `proof` and `line`, both of `state`, imply.
    pub fn prove_moves(
        &mut self,
        state: &G::State,
        proof: Option<Proof>,
        line: &[G::Move],
    ) -> Result<Vec<(G::Move, Option<Proof>)>> {
        let mut moves: Vec<_> =
            self.game.moves(state).into_iter().map(|choice| (choice, None)).collect();
        for nodes in budgets() {
            for (choice, proof) in moves.iter_mut().filter(|(_, proof)| proof.is_none()) {
                *proof = self.prove_within(&self.game.after(state, *choice), nodes)?;
            }
        }
        // A budget may have ended between the winner and the margin.
        for (choice, proof) in &mut moves {
            if proof.is_some_and(|proof| !proof.exact) {
                *proof = self.prove(&self.game.after(state, *choice))?.or(*proof);
            }
        }
        if let Some(proof) = proof {
            let is_lost = proof.winner == Some(!self.game.mover(state));
            for (choice, own) in moves.iter_mut().filter(|(_, own)| own.is_none()) {
                let is_best = line.first() == Some(choice);
                // The other moves of a lost position lose by at least as much.
                let exact = proof.exact && (is_best || self.game.shape().max_margin == 0);
                *own = (is_best || is_lost).then_some(Proof { exact, ..proof });
            }
        }
        Ok(moves)
    }

    /// Play that keeps the result of `proof`, which must be that of `state`. It goes to the end of the
    /// game, unless a move is costly to find or the solver is stopped. A win or a draw always has its first move.
    pub fn line(&mut self, state: &G::State, mut proof: Proof) -> Result<Vec<G::Move>> {
        let mut state = state.clone();
        let mut line = Vec::new();
        while self.game.ending(&state).is_none() && line.len() < self.game.shape().max_plies {
            let most_nodes = if line.is_empty() { u64::MAX } else { NODES_IN_A_LINE };
            let Some((choice, next)) = self.best_move(&state, proof, most_nodes)? else { break };
            self.game.play(&mut state, choice);
            line.push(choice);
            proof = next;
        }
        if line.is_empty() && self.game.ending(&state).is_none() {
            line.extend(self.recall_best_move(&state, proof));
        }
        Ok(line)
    }

    /// Returns a move that keeps the result of `proof`, which must be that of `state`, unless the solver is
    /// stopped first.
    pub fn proved_move(&mut self, state: &G::State, proof: Proof) -> Result<Option<G::Move>> {
        Ok(self.best_move(state, proof, u64::MAX)?.map(|(choice, _)| choice))
    }

    /// After a stop, the table still has the move by which `proof` was found, or nearly all of its proof. So
    /// this ends soon, and asks nobody whether to stop.
    fn recall_best_move(&mut self, state: &G::State, proof: Proof) -> Option<G::Move> {
        let mover = self.game.mover(state);
        let moves = self.game.moves(state);
        let is_lost = proof.winner == Some(!mover);
        for nodes in budgets().take_while(|&nodes| !is_lost || nodes == 0) {
            for &choice in &moves {
                let next = self.recall(&self.game.after(state, choice), nodes);
                if next.is_some_and(|next| keeps(proof, next, mover)) {
                    return Some(choice);
                }
            }
        }
        None
    }

    /// Returns the quickest win or the slowest loss among the moves first proved to keep the result.
    fn best_move(
        &mut self,
        state: &G::State,
        proof: Proof,
        most_nodes: u64,
    ) -> Result<Option<(G::Move, Proof)>> {
        let mover = self.game.mover(state);
        let wanted = score(proof, mover);
        for nodes in budgets().take_while(|&nodes| nodes <= most_nodes) {
            let mut kept = Vec::new();
            for choice in self.game.moves(state) {
                let next = self.prove_within(&self.game.after(state, choice), nodes)?;
                kept.extend(
                    next.filter(|&next| keeps(proof, next, mover)).map(|next| (choice, next)),
                );
            }
            let length =
                |(_, next): &(G::Move, Proof)| i32::from(next.plies) * i32::from(wanted.signum());
            if !kept.is_empty() || self.search.is_stopped {
                return Ok(kept.into_iter().min_by_key(length));
            }
        }
        Ok(None)
    }
}
