//! An opening book: the moves to play in some positions. Its file is a table of [puzzles](crate::puzzles).

use std::collections::HashMap;
use std::path::Path;

use rand::seq::IndexedRandom;
use sparring_errors::{BadInput, refuse};
use sparring_games::random::Random;
use sparring_games::{Game, Symmetry};

use crate::puzzles::{self, Puzzle};
use crate::text;

/// A book that has not yet met its game.
#[derive(Clone, Debug)]
pub struct BookText {
    /// What errors call it.
    pub name: String,
    pub text: String,
}

impl BookText {
    pub fn read(path: &Path) -> Result<Self, BadInput> {
        Ok(Self { name: path.display().to_string(), text: text::read(path)? })
    }
}

/// Mirror images of a position share its entry, and so do positions that differ only in dead stones.
#[derive(Debug, Default)]
pub struct Book {
    /// The actions of each position's moves, in the position that [`Game::canonical`] turns it into.
    actions: HashMap<u64, Vec<u16>>,
}

impl Book {
    pub fn parse<G: Game>(game: &G, BookText { name, text }: &BookText) -> Result<Self, BadInput> {
        // A game of the user's own has no name that the table could read, so its FENs alone must fit.
        let rows = puzzles::parse_with(text, &|name| Ok(name.parse().ok()));
        let mut book = Self::default();
        for row in rows.map_err(|error| error.at(name))? {
            book.add_row(game, &row)
                .map_err(|error| error.at(format!("{name}: line {}", row.line)))?;
        }
        Ok(book)
    }

    fn add_row<G: Game>(&mut self, game: &G, row: &Puzzle) -> Result<(), BadInput> {
        if let Some(other) = row.game.filter(|named| named.to_string() != game.name()) {
            refuse!("the book is of {other}, not of {}", game.name());
        }
        let state = game.parse_fen(&row.fen)?;
        let moves = row.best_moves.iter().map(|text| game.parse_move(&state, text));
        self.add(game, &state, &moves.collect::<Result<Vec<_>, _>>()?);
        Ok(())
    }

    pub fn add<G: Game>(&mut self, game: &G, state: &G::State, moves: &[G::Move]) {
        let (key, symmetry) = game.canonical(state);
        let action = canonical_action(game, state, symmetry);
        self.actions.entry(key).or_default().extend(moves.iter().copied().map(action));
    }

    pub fn positions(&self) -> usize {
        self.actions.len()
    }

    /// The book's moves in a position. There are none once the game has left the book.
    pub fn moves<G: Game>(&self, game: &G, state: &G::State) -> Vec<G::Move> {
        let (key, symmetry) = game.canonical(state);
        let Some(actions) = self.actions.get(&key) else { return Vec::new() };
        let action = canonical_action(game, state, symmetry);
        let mut moves = game.moves(state);
        moves.retain(|&choice| actions.contains(&action(choice)));
        moves
    }

    /// Draws one of the book's moves, each as likely as any other.
    pub fn choose<G: Game>(
        &self,
        game: &G,
        state: &G::State,
        random: &mut Random,
    ) -> Option<G::Move> {
        self.moves(game, state).choose(random).copied()
    }
}

fn canonical_action<G: Game>(
    game: &G,
    state: &G::State,
    symmetry: Symmetry,
) -> impl Fn(G::Move) -> u16 {
    let turned = game.transform(state, symmetry);
    move |choice| game.action(&turned, game.transform_move(choice, symmetry))
}
