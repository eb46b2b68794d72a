//! Forced mates, in a game whose solver only looks for those.

use std::collections::HashMap;

use sparring_games::{Diagram, Game, Side};

/// The plies of a mate in two moves.
pub const SHORT_MATE_PLIES: u16 = 3;
/// The budgets of [`Game::solve`] at a position of the game and at the nodes of a deep search.
const ROOT_BUDGET: u32 = 800;
const NODE_BUDGET: u32 = 60;
const NODES_PER_SIMULATION: u64 = 128;
const MOST_HALVINGS: u32 = 5;
/// The plies in which a deep search tries every move, before only the game's solver goes on.
const MOST_FULL_PLIES: u16 = 9;
/// Once a mate is known, a quicker one is looked for only so deep.
const MOST_FULL_PLIES_FOR_QUICKER: u16 = 4;

#[derive(Clone, Copy, Debug)]
pub struct Mate {
    pub winner: Side,
    /// The winner needs at most this many plies.
    pub plies: u16,
}

/// What the game's own solver finds in an unfinished position.
pub fn static_result<G: Game>(game: &G, state: &G::State) -> Option<Mate> {
    let solution = game.solve(state, &game.moves(state), ROOT_BUDGET)?;
    Some(Mate { winner: solution.outcome.winner?, plies: solution.plies })
}

/// The quickest way for the mover to mate within two moves, and its plies. The first may be quiet, which
/// search can miss.
pub fn short<G: Game>(game: &G, state: &G::State) -> Option<(G::Move, u16)> {
    let mover = game.mover(state);
    let legal = game.moves(state);
    [1, SHORT_MATE_PLIES].into_iter().find_map(|plies| {
        let mates =
            |&choice: &G::Move| is_within(game, &game.after(state, choice), mover, plies - 1);
        Some((legal.iter().copied().find(mates)?, plies))
    })
}

/// A mate within two moves that the mover cannot escape.
pub fn suffered<G: Game>(game: &G, state: &G::State) -> Option<Mate> {
    let winner = !game.mover(state);
    let plies = [2, SHORT_MATE_PLIES + 1]
        .into_iter()
        .find(|&plies| is_within(game, state, winner, plies))?;
    Some(Mate { winner, plies })
}

/// The side that has a rook or a queen against a bare king which can capture nothing. That is a textbook
/// win, whose mate may be too far off for any search here.
pub fn elementary_winner<G: Game>(game: &G, state: &G::State) -> Option<Side> {
    let pieces = |state: &G::State| {
        let Diagram { squares, pockets, .. } = game.diagram(state);
        squares.into_iter().flatten().chain(pockets)
    };
    let is_bare =
        |state: &G::State, side| pieces(state).all(|it| it.side != side || it.role == 'k');
    let winner = pieces(state).find(|piece| matches!(piece.role, 'r' | 'q'))?.side;
    let stays_bare = |choice| is_bare(&game.after(state, choice), !winner);
    (is_bare(state, !winner) && game.moves(state).into_iter().all(stays_bare)).then_some(winner)
}

/// Whether `winner` forces the end within `plies`. Every move is tried.
pub fn is_within<G: Game>(game: &G, state: &G::State, winner: Side, plies: u16) -> bool {
    let legal = game.moves(state);
    if let Some(outcome) = game.outcome(state, &legal) {
        return outcome.winner == Some(winner);
    }
    let mates = |choice| is_within(game, &game.after(state, choice), winner, plies - 1);
    let mut moves = legal.into_iter();
    plies > 0 && if game.mover(state) == winner { moves.any(mates) } else { moves.all(mates) }
}

/// Looks for mates that begin with quiet moves. Each search in vain halves the budget of the next, until
/// one succeeds, so that a game full of missed mates does not take long.
pub struct DeepMates {
    most_nodes: u64,
    failures: u32,
}

impl DeepMates {
    pub fn new(simulations: u32) -> Self {
        Self { most_nodes: NODES_PER_SIMULATION * u64::from(simulations), failures: 0 }
    }

    pub fn find<G: Game>(&mut self, game: &G, state: &G::State, winner: Side) -> Option<Mate> {
        let mate = deep(game, state, winner, self.most_nodes >> self.failures);
        self.failures = if mate.is_some() { 0 } else { MOST_HALVINGS.min(self.failures + 1) };
        mate
    }
}

/// Looks for a mate by `winner`, by iterative deepening over at most `nodes`.
fn deep<G: Game>(game: &G, state: &G::State, winner: Side, nodes: u64) -> Option<Mate> {
    let mut search = DeepSearch {
        game,
        winner,
        nodes_left: nodes,
        known: HashMap::new(),
        killers: vec![None; usize::from(MOST_FULL_PLIES) + 1],
    };
    let mut quickest: Option<u16> = None;
    // The depths end on the winner's turn, where the game's solver finds the most.
    for depth in (u16::from(game.mover(state) != winner)..=MOST_FULL_PLIES).step_by(2) {
        if quickest.is_some_and(|plies| depth + 2 > plies || depth > MOST_FULL_PLIES_FOR_QUICKER) {
            break;
        }
        let most_plies = quickest.map_or(u16::MAX, |plies| plies - 1);
        quickest = search.length(state, depth, most_plies).or(quickest);
    }
    quickest.map(|plies| Mate { winner, plies })
}

struct DeepSearch<'a, G: Game> {
    game: &'a G,
    winner: Side,
    nodes_left: u64,
    /// The answers so far, by the position's key and the other arguments of [`DeepSearch::length`].
    known: HashMap<(u64, u16, u16), Option<u16>>,
    /// For each depth, the move that last caused a cutoff there. It is tried first (the killer heuristic).
    killers: Vec<Option<G::Move>>,
}

impl<G: Game> DeepSearch<'_, G> {
    /// The plies of a mate within `most_plies`, trying every move for `depth` of them.
    fn length(&mut self, state: &G::State, depth: u16, most_plies: u16) -> Option<u16> {
        let key = (self.game.canonical(state).0, depth, most_plies);
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        self.nodes_left = self.nodes_left.checked_sub(1)?;
        let length = self.search(state, depth, most_plies);
        self.known.insert(key, length);
        length
    }

    fn search(&mut self, state: &G::State, depth: u16, most_plies: u16) -> Option<u16> {
        let game = self.game;
        let winner = Some(self.winner);
        let mut legal = game.moves(state);
        if let Some(outcome) = game.outcome(state, &legal) {
            return (outcome.winner == winner).then_some(0);
        }
        match game.solve(state, &legal, NODE_BUDGET) {
            Some(solution) if solution.outcome.winner != winner => return None,
            Some(solution) if solution.plies <= most_plies => return Some(solution.plies),
            _ if depth == 0 || most_plies == 0 => return None,
            _ => {}
        }
        let killer = self.killers[usize::from(depth)];
        legal.sort_by_key(|&choice| Some(choice) != killer);
        let is_attacker = game.mover(state) == self.winner;
        let mut longest = 0;
        for choice in legal {
            let rest = self.length(&game.after(state, choice), depth - 1, most_plies - 1);
            let length = rest.map(|plies| plies + 1);
            // One mate settles it for the attacker, and one escape for the defender.
            if length.is_some() == is_attacker {
                self.killers[usize::from(depth)] = Some(choice);
                return length;
            }
            longest = longest.max(length.unwrap_or(0));
        }
        (!is_attacker).then_some(longest)
    }
}
