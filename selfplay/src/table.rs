//! One game of self-play, from its opening to its record.

use anyhow::{Context, Result};
use rand::Rng;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use sparring_games::random::{self, Random};
use sparring_games::{Game, Outcome, Side};
use sparring_search::{Search, Target, Tried, Value};

use crate::{GameRecord, Lesson, MoveTarget, SearchRule, Settings, Starts};

/// PUCT self-play draws its moves by visits for this share of the board's squares, in plies.
const SAMPLED_PLIES_PER_SQUARE: f32 = 0.3;
/// A game counts as settled once its result has been proved at this many plies in a row.
const PLIES_TO_SETTLE: usize = 2;

/// All there is to a game between two moves. It is stored with the trainer's state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unfinished {
    seed: u64,
    /// Its lessons hold search's own values until the result is known.
    record: GameRecord,
    /// For each lesson, who moved and whether the value is proved.
    turns: Vec<(Side, bool)>,
}

impl Unfinished {
    /// Opens with some random moves, so that the network also meets positions it would avoid.
    pub(crate) fn open<G: Game>(
        game: &G,
        most_plies: usize,
        starts: &Starts<G>,
        seed: u64,
    ) -> Self {
        let random = &mut random::stream(seed, "opening", &[]);
        let start = starts.draw(game, random);
        let mut record =
            GameRecord { start: start.as_ref().map(|s| game.fen(s)), ..Default::default() };
        let mut state = start.unwrap_or_else(|| game.start());
        let plies = random.random_range(0..=most_plies);
        for choice in random::wander(game, &mut state.clone(), plies, random) {
            record.actions.push(game.action(&state, choice));
            game.play(&mut state, choice);
        }
        Self { seed, record, turns: Vec::new() }
    }

    fn random(&self, purpose: &str) -> Random {
        random::stream(self.seed, purpose, &[self.record.actions.len() as u64])
    }

    /// Sets each value target between search's opinion and what came of the game. A game stopped
    /// at the length limit has no result, so its last opinion stands in: the limit teaches no draw.
    fn close(self, outcome: Option<Outcome>, settings: &Settings) -> GameRecord {
        let mut random = self.random("lessons");
        let Self { mut record, turns, .. } = self;
        let mut future = outcome.map(Value::from);
        for (lesson, &(mover, exact)) in record.lessons.iter_mut().zip(&turns).rev() {
            let searched = Value::new(mover, lesson.value.into());
            let trust = if exact { 0.0 } else { settings.result_weight as f32 };
            let target = searched.towards(future.unwrap_or(searched), trust);
            (lesson.value, future) = (target.seen_by(mover).to_array(), Some(target));
        }
        // What follows is easy, and search never asks the network about it.
        let proved = turns.iter().rev().take_while(|&&(_, exact)| exact).count();
        let mut settled =
            record.lessons.split_off(turns.len() - proved.saturating_sub(PLIES_TO_SETTLE));
        settled.retain(|_| random.random_bool(settings.settled_share));
        record.lessons.append(&mut settled);
        GameRecord { outcome, ..record }
    }
}

/// A game with its search.
pub struct Table<G: Game> {
    pub search: Search<G>,
    /// `None` when the table is free.
    pub game: Option<Unfinished>,
    pub searching: bool,
}

impl<G: Game> Table<G> {
    pub fn new(game: &G) -> Self {
        Self { search: Search::new(game, game.start()), game: None, searching: false }
    }

    pub fn seat(&mut self, game: &G, unfinished: Unfinished) -> Result<()> {
        self.search.set_position(unfinished.record.replay(game)?.end);
        (self.game, self.searching) = (Some(unfinished), false);
        Ok(())
    }

    pub fn begin_search(&mut self, settings: &Settings) {
        if let Some(game) = &self.game {
            self.search.begin(settings.plan(), game.random("noise"));
            self.searching = true;
        }
    }

    /// Plays the move of the finished search. Returns the record if that ends the game.
    pub fn play(&mut self, game: &G, settings: &Settings) -> Result<Option<GameRecord>> {
        let played = self.game.as_mut().context("no game is being played")?;
        let (state, ply) = (self.search.position(), played.record.actions.len());
        let target = self.search.target();
        let sampling = settings.search == SearchRule::Puct
            && (ply as f32) < SAMPLED_PLIES_PER_SQUARE * game.shape().squares() as f32;
        let sampled = sampling
            .then(|| target.policy.choose_weighted(&mut played.random("move"), |m| m.share));
        let choice = sampled
            .and_then(Result::ok)
            .map(|tried| tried.choice)
            .or_else(|| self.search.best_move());
        let choice = choice.context("search found no move in an unfinished game")?;

        played.turns.push((game.mover(state), target.exact));
        played.record.lessons.push(lesson(game, state, ply, target));
        played.record.actions.push(game.action(state, choice));
        self.search.play(choice);
        self.searching = false;

        let outcome = game.ending(self.search.position());
        let is_over = outcome.is_some() || ply + 1 >= game.shape().max_plies;
        Ok(self.game.take_if(|_| is_over).map(|played| played.close(outcome, settings)))
    }
}

fn lesson<G: Game>(game: &G, state: &G::State, ply: usize, mut target: Target<G::Move>) -> Lesson {
    if target.policy.len() > Lesson::MOST_MOVES {
        target.policy.sort_by(|a, b| b.share.total_cmp(&a.share));
        target.policy.truncate(Lesson::MOST_MOVES);
    }
    let quantised = |&Tried { choice, share, utility }| {
        MoveTarget::new(game.action(state, choice), share, utility)
    };
    Lesson {
        ply: ply as u16,
        policy: target.policy.iter().map(quantised).collect(),
        value: target.value.seen_by(game.mover(state)).to_array(),
    }
}
