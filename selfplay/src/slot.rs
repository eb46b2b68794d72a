//! One game of self-play, from its opening to its record.

use anyhow::{Context, Result};
use rand::Rng;
use serde::{Deserialize, Serialize};
use sparring_games::Game;
use sparring_games::random::{self, Random};
use sparring_records::{MoveTarget, Record, SearchInfo, TrainingTarget};
use sparring_search::{Line, Search, Target, Tried};

use crate::{SelfPlayConfig, Starts};

/// The temperature of PUCT self-play lasts for this many plies for each square of the board.
const TEMPERATURE_PLIES_PER_SQUARE: f32 = 0.3;
/// Of the proved positions in a row, the first so many are always learned from.
const PROVED_PLIES_KEPT: usize = 2;
/// A later proved position is kept with a probability of `proved_share · (1 + SURPRISE_WEIGHT · surprise)`.
const SURPRISE_WEIGHT: f64 = 10.0;

/// The whole state of a game between two moves. It is saved with the trainer's state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unfinished {
    pub(crate) seed: u64,
    pub(crate) record: Record,
}

impl Unfinished {
    pub(crate) fn open<G: Game>(
        game: &G,
        most_plies: usize,
        starts: &Starts,
        seed: u64,
    ) -> Result<Self> {
        let (_, record) =
            starts.open(game, most_plies, &mut random::stream(seed, "opening", &[]))?;
        Ok(Self { seed, record })
    }

    fn random(&self, purpose: &str) -> Random {
        random::stream(self.seed, purpose, &[self.record.actions.len() as u64])
    }
}

pub struct GameSlot<G: Game> {
    pub search: Search<G>,
    /// This is `None` when the slot is free.
    pub game: Option<Unfinished>,
    pub searching: bool,
}

impl<G: Game> GameSlot<G> {
    pub fn new(game: &G) -> Self {
        Self { search: Search::new(game, game.start()), game: None, searching: false }
    }

    pub fn load(&mut self, game: &G, unfinished: Unfinished) -> Result<()> {
        self.search.set_position(unfinished.record.replay(game)?.end);
        self.game = Some(unfinished);
        self.searching = false;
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
        let unfinished = self.game.as_mut().context("no game is being played")?;
        let mut random = unfinished.random("targets");
        let record = &mut unfinished.record;
        let ply = record.actions.len();
        let is_early = (ply as f32) < TEMPERATURE_PLIES_PER_SQUARE * game.shape().squares() as f32;
        let choice = if is_early { self.search.choose_move() } else { self.search.best_move() };
        let choice = choice.context("search found no move in an unfinished game")?;

        let target = self.search.target();
        let is_proved = |target: &&TrainingTarget| target.search.is_some_and(|info| info.proved);
        let proved_before = record.targets.iter().rev().take_while(is_proved).count();
        let chance =
            || config.proved_share * (1.0 + SURPRISE_WEIGHT * surprise(&self.search, &target));
        if !target.exact || proved_before < PROVED_PLIES_KEPT || random.random::<f64>() < chance() {
            record.targets.push(training_target(game, &self.search, target, ply, network_step));
        }
        record.actions.push(game.action(self.search.position(), choice));
        self.search.play(choice);
        self.searching = false;

        let outcome = game.ending(self.search.position());
        let is_over = outcome.is_some() || ply + 1 >= game.shape().max_plies;
        Ok(self.game.take_if(|_| is_over).map(|played| Record { outcome, ..played.record }))
    }
}

/// How wrong the network is about a proved position: the error of its chance to win, plus its policy's
/// share of the moves that are not best. This is KataGo's surprise weighting, where the labels are exact.
fn surprise<G: Game>(search: &Search<G>, target: &Target<G::Move>) -> f64 {
    let [exact, guessed] =
        [target.value, search.network_value()].map(|v| v.seen_by(search.mover()).win);
    let best: Vec<_> =
        target.policy.iter().filter(|tried| tried.share > 0.0).map(|t| t.choice).collect();
    let is_wrong = |line: &Line<G::Move>| !best.is_empty() && !best.contains(&line.moves[0]);
    let wasted: f32 = search.lines().into_iter().filter(is_wrong).map(|line| line.prior).sum();
    ((exact - guessed).abs() + wasted).into()
}

fn training_target<G: Game>(
    game: &G,
    search: &Search<G>,
    Target { mut policy, value, exact: proved }: Target<G::Move>,
    ply: usize,
    network_step: Option<u64>,
) -> TrainingTarget {
    let mover = search.mover();
    if policy.len() > TrainingTarget::MOST_MOVES {
        policy.sort_by(|a, b| b.share.total_cmp(&a.share));
        policy.truncate(TrainingTarget::MOST_MOVES);
    }
    let quantised = |&Tried { choice, share, utility }| {
        MoveTarget::new(game.action(search.position(), choice), share, Some(utility))
    };
    TrainingTarget {
        ply: ply as u16,
        policy: policy.iter().map(quantised).collect(),
        value: value.seen_by(mover).to_array(),
        search: Some(SearchInfo { mover, proved, network_step }),
    }
}
