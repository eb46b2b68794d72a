use std::path::Path;

use anyhow::Result;
use rayon::ThreadPool;
use sparring_errors::{BadInput, refuse};
use sparring_formats::puzzles;
use sparring_games::Game;
use sparring_search::Stop;

use crate::{Player, examine};

type Score = dyn Fn(&Player, &ThreadPool, Stop<'_>) -> Result<Option<f64>> + Send + Sync;

/// Positions of one game and board, each with its best moves, that a run is scored on as it goes.
pub struct Puzzles(Box<Score>);

impl Puzzles {
    /// Reads a file of puzzles. Those of other games or boards are left out, with a warning.
    pub fn read<G: Game>(
        game: &G,
        path: &Path,
        warn: &mut dyn FnMut(String),
    ) -> Result<Self, BadInput> {
        let all = puzzles::read_with(path, &|name| Ok(name.parse().ok()))?;
        let mut positions = Vec::new();
        let mut solutions: Vec<Vec<_>> = Vec::new();
        let mut left_out = Vec::new();
        for puzzle in &all {
            let place = format!("{}: line {}", path.display(), puzzle.line);
            let named =
                puzzle.game.map(|spec| spec.sized_for(&puzzle.fen).unwrap_or(spec).to_string());
            match (named.filter(|named| *named != game.name()), game.parse_fen(&puzzle.fen)) {
                (Some(other), _) => left_out.push(format!("{place}: it is of {other}")),
                (None, Err(error)) => left_out.push(error.at(place).0),
                (None, Ok(state)) => {
                    let best = puzzle.best_moves.iter().map(|text| game.parse_move(&state, text));
                    solutions
                        .push(best.collect::<Result<_, _>>().map_err(|error| error.at(place))?);
                    positions.push(state);
                }
            }
        }
        match left_out.first() {
            Some(first) if positions.is_empty() => {
                refuse!("no puzzle is of {}: {first}", game.name())
            }
            Some(first) => warn(format!(
                "{} of {} puzzles are left out, as at {first}",
                left_out.len(),
                all.len()
            )),
            None => {}
        }
        let game = game.clone();
        Ok(Self(Box::new(move |player, pool, stop| {
            let answers = examine(&game, player, &positions, pool, stop)?;
            let marks = answers.into_iter().zip(&solutions).map(|(answer, best)| {
                Some(f64::from(answer?.choice.is_ok_and(|choice| best.contains(&choice))))
            });
            Ok(marks.sum::<Option<f64>>().map(|right| right / positions.len() as f64))
        })))
    }

    /// Returns the share of the positions in which `player` picks a best move, or `None` if stopped.
    pub fn accuracy(
        &self,
        player: &Player,
        pool: &ThreadPool,
        stop: Stop<'_>,
    ) -> Result<Option<f64>> {
        self.0(player, pool, stop)
    }
}
