//! Measures from outside a run: `run.opponent` and `run.puzzles`.

use std::path::Path;

use anyhow::{Context, Result};
use rayon::ThreadPool;
use sparring_arena::{Brain, Limit, PlayerSpec, Stop, TunedPlayer, examine, rating};
use sparring_games::files::puzzles;
use sparring_games::{BadInput, Game, refuse};

use crate::{Machine, PlayerNetwork};

/// The opponent that `text` names, once it has shown that it plays `game`.
pub fn opponent<G: Game>(
    game: &G,
    text: &str,
    machine: &Machine,
    warn: &mut dyn FnMut(String),
) -> Result<TunedPlayer> {
    let mut start = || {
        let spec: PlayerSpec = text.parse()?;
        let default = Limit::Count(rating::SIMULATIONS);
        let player = TunedPlayer::of_spec(&spec, default, |source| {
            Ok(PlayerNetwork::load(source, warn)?.brain(game, &spec, default, machine)?)
        })?;
        if matches!(player.brain, Brain::Engine(_)) {
            player.agent(game, 1, &|| false)?;
        }
        anyhow::Ok(player)
    };
    start().context("run.opponent")
}

/// Positions, each with its best moves.
pub struct Puzzles<G: Game> {
    positions: Vec<G::State>,
    best: Vec<Vec<G::Move>>,
}

impl<G: Game> Puzzles<G> {
    /// Those of other games or boards are left out, with a warning.
    pub fn read(game: &G, path: &Path, warn: &mut dyn FnMut(String)) -> Result<Self, BadInput> {
        let all = puzzles::read_with(path, &|name| Ok(name.parse().ok()))?;
        let (mut own, mut left_out) =
            (Self { positions: Vec::new(), best: Vec::new() }, Vec::new());
        for puzzle in &all {
            let place = format!("{}: line {}", path.display(), puzzle.line);
            let named =
                puzzle.game.map(|spec| spec.sized_for(&puzzle.fen).unwrap_or(spec).to_string());
            match (named.filter(|named| *named != game.name()), game.parse_fen(&puzzle.fen)) {
                (Some(other), _) => left_out.push(format!("{place}: it is of {other}")),
                (None, Err(error)) => left_out.push(error.at(place).0),
                (None, Ok(state)) => {
                    let best = puzzle.best_moves.iter().map(|text| game.parse_move(&state, text));
                    own.best.push(best.collect::<Result<_, _>>().map_err(|error| error.at(place))?);
                    own.positions.push(state);
                }
            }
        }
        match left_out.first() {
            Some(first) if own.positions.is_empty() => {
                refuse!("no puzzle is of {}: {first}", game.name())
            }
            Some(first) => warn(format!(
                "{} of {} puzzles are left out, as at {first}",
                left_out.len(),
                all.len()
            )),
            None => {}
        }
        Ok(own)
    }

    /// The share in which the bare policy of `network` picks a best move. `None` if stopped.
    pub fn accuracy(
        &self,
        game: &G,
        network: &TunedPlayer,
        pool: &ThreadPool,
        stop: Stop<'_>,
    ) -> Result<Option<f64>> {
        let mut policy = network.clone();
        policy.player.limit = Limit::Count(0);
        let answers = examine(game, &policy, &self.positions, pool, stop)?;
        let marks = answers.into_iter().zip(&self.best).map(|(answer, best)| {
            Some(f64::from(answer?.choice.is_ok_and(|choice| best.contains(&choice))))
        });
        Ok(marks.sum::<Option<f64>>().map(|right| right / self.best.len() as f64))
    }
}
