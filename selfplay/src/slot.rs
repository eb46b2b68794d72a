//! One game of self-play, from its opening to its record.

use anyhow::{Context, Result};
use rand::Rng;
use serde::{Deserialize, Serialize};
use sparring_games::random::{self, Random};
use sparring_games::{Game, Outcome};
use sparring_search::{Search, Target, Tried};

use crate::{MoveTarget, Record, SearchInfo, SelfPlayConfig, Starts, TrainingTarget};

/// The temperature of PUCT self-play lasts for this many plies for each square of the board.
const TEMPERATURE_PLIES_PER_SQUARE: f32 = 0.3;
/// Of the proved positions that end a game, so many are always learned from.
const PROVED_PLIES_KEPT: usize = 2;

/// All there is to a game between two moves. It is stored with the trainer's state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unfinished {
    pub(crate) seed: u64,
    pub(crate) record: Record,
}

impl Unfinished {
    pub(crate) fn open<G: Game>(
        game: &G,
        most_plies: usize,
        starts: &Starts<G>,
        seed: u64,
    ) -> Self {
        let (_, record) = starts.open(game, most_plies, &mut random::stream(seed, "opening", &[]));
        Self { seed, record }
    }

    fn random(&self, purpose: &str) -> Random {
        random::stream(self.seed, purpose, &[self.record.actions.len() as u64])
    }

    /// Keeps only a share of the proved positions that end the game. Where a game has a solver,
    /// search seldom asks the network about them.
    fn finish(self, outcome: Option<Outcome>, proved_share: f64) -> Record {
        let (mut random, mut record) = (self.random("targets"), self.record);
        let is_proved = |target: &&TrainingTarget| target.search.is_some_and(|info| info.proved);
        let proved = record.targets.iter().rev().take_while(is_proved).count();
        let mut end = record
            .targets
            .split_off(record.targets.len() - proved.saturating_sub(PROVED_PLIES_KEPT));
        end.retain(|_| random.random_bool(proved_share));
        record.targets.append(&mut end);
        Record { outcome, ..record }
    }
}

/// A game with its search.
pub struct GameSlot<G: Game> {
    pub search: Search<G>,
    /// `None` when the slot is free.
    pub game: Option<Unfinished>,
    pub searching: bool,
}

impl<G: Game> GameSlot<G> {
    pub fn new(game: &G) -> Self {
        Self { search: Search::new(game, game.start()), game: None, searching: false }
    }

    pub fn load(&mut self, game: &G, unfinished: Unfinished) -> Result<()> {
        self.search.set_position(unfinished.record.replay(game)?.end);
        (self.game, self.searching) = (Some(unfinished), false);
        Ok(())
    }

    pub fn begin_search(&mut self, config: &SelfPlayConfig) {
        if let Some(game) = &self.game {
            self.search.begin_with(config.plan(), config.parameters, game.random("noise"));
            self.searching = true;
        }
    }

    /// Plays the move of the finished search. Returns the record if that ends the game.
    pub fn play(
        &mut self,
        game: &G,
        config: &SelfPlayConfig,
        network_step: Option<u64>,
    ) -> Result<Option<Record>> {
        let record = &mut self.game.as_mut().context("no game is being played")?.record;
        let ply = record.actions.len();
        let is_early = (ply as f32) < TEMPERATURE_PLIES_PER_SQUARE * game.shape().squares() as f32;
        let choice = if is_early { self.search.choose_move() } else { self.search.best_move() };
        let choice = choice.context("search found no move in an unfinished game")?;

        record.targets.push(training_target(game, &self.search, ply, network_step));
        record.actions.push(game.action(self.search.position(), choice));
        self.search.play(choice);
        self.searching = false;

        let outcome = game.ending(self.search.position());
        let is_over = outcome.is_some() || ply + 1 >= game.shape().max_plies;
        Ok(self.game.take_if(|_| is_over).map(|played| played.finish(outcome, config.proved_share)))
    }
}

fn training_target<G: Game>(
    game: &G,
    search: &Search<G>,
    ply: usize,
    network_step: Option<u64>,
) -> TrainingTarget {
    let (Target { mut policy, value, exact: proved }, mover) = (search.target(), search.mover());
    if policy.len() > TrainingTarget::MOST_MOVES {
        policy.sort_by(|a, b| b.share.total_cmp(&a.share));
        policy.truncate(TrainingTarget::MOST_MOVES);
    }
    let quantised = |&Tried { choice, share, utility }| {
        MoveTarget::new(game.action(search.position(), choice), share, utility)
    };
    TrainingTarget {
        ply: ply as u16,
        policy: policy.iter().map(quantised).collect(),
        value: value.seen_by(mover).to_array(),
        search: Some(SearchInfo { mover, proved, network_step }),
    }
}
