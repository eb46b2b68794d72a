//! Decides who meets whom, and records the results.

use std::ops::ControlFlow;

use anyhow::Result;
use rand::Rng;
use rayon::ThreadPool;
use sparring_games::{Game, random};
use sparring_search::Stop;

use super::{Entrant, Ledger, Meeting};
use crate::stats::expected_score;
use crate::{Match, Openings, Player, Tally};

/// A game and a kind of openings. A tournament needs to know no more of either.
pub trait Venue: Send + Sync {
    /// The name under which a ledger keeps these games.
    fn scale(&self) -> String;

    /// Refuses a player that cannot play here. An engine is started to find out.
    fn admit(&self, player: &Player) -> Result<()>;

    /// Plays `games` games from a new draw of the openings, or fewer if stopped.
    fn play(
        &self,
        players: [&Player; 2],
        games: u64,
        seed: u64,
        pool: &ThreadPool,
        stop: Stop<'_>,
    ) -> Result<Tally>;
}

impl<G: Game> Venue for Openings<G> {
    fn scale(&self) -> String {
        Openings::scale(self)
    }

    fn admit(&self, player: &Player) -> Result<()> {
        player.agent(&self.game, 1, &|| false).map(drop)
    }

    fn play(
        &self,
        players: [&Player; 2],
        games: u64,
        seed: u64,
        pool: &ThreadPool,
        stop: Stop<'_>,
    ) -> Result<Tally> {
        let mut tally = Tally::default();
        let meeting = Match { game: &self.game, players, games, seed, pool, stop };
        meeting.play(self.with_seed(seed), &mut |report| {
            tally.add(&self.game, &report);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(tally)
    }
}

/// A player to be rated; a run's checkpoint also has its step.
#[derive(Clone)]
pub struct Candidate {
    pub player: Player,
    pub step: Option<u64>,
}

impl Candidate {
    fn entrant(&self) -> Entrant {
        let Self { player, step } = self;
        Entrant { identity: player.identity(), name: player.name.clone(), step: *step }
    }
}

#[derive(Clone, Copy)]
pub struct Tournament<'a> {
    pub venue: &'a dyn Venue,
    /// Likely equals should be neighbours, as a run's checkpoints are in order.
    pub candidates: &'a [Candidate],
    /// Each candidate is owed at least this many games.
    pub games_each: u64,
    pub games_per_meeting: u64,
    pub pool: &'a ThreadPool,
    pub stop: Stop<'a>,
}

impl Tournament<'_> {
    /// Plays the most useful meeting that is still owed and records it. Returns its tally, or
    /// `None` if nothing is owed or the meeting was stopped.
    pub fn play_next(&self, ledger: &mut Ledger) -> Result<Option<Tally>> {
        let anchor = Candidate { player: Player::random(), step: None };
        let field: Vec<_> = [&anchor].into_iter().chain(self.candidates).collect();
        let identities: Vec<_> = field.iter().map(|entry| entry.player.identity()).collect();
        let Some(pair) = pairing(&identities, ledger, self.games_each) else { return Ok(None) };
        self.play_between(pair.map(|index| field[index]), ledger)
    }

    /// Plays a meeting of this `pair`, whether or not it is owed.
    pub fn play_between(
        &self,
        pair: [&Candidate; 2],
        ledger: &mut Ledger,
    ) -> Result<Option<Tally>> {
        let seed = random::stream(0, "meeting", &[ledger.meetings().len() as u64]).random();
        let players = pair.map(|candidate| &candidate.player);
        let games = self.games_per_meeting.max(1).next_multiple_of(2);
        let tally = self.venue.play(players, games, seed, self.pool, self.stop)?;
        if tally.games() < games {
            return Ok(None);
        }
        ledger.record(Meeting { players: pair.map(Candidate::entrant), pairs: tally.pairs })?;
        Ok(Some(tally))
    }
}

/// A newcomer meets the player listed before it, which ties everyone to the anchor at index 0.
/// After that, whoever has played least meets the opponent that tells most: one of about its
/// strength, whose distance from it is least certain.
pub fn pairing(identities: &[String], ledger: &Ledger, games_each: u64) -> Option<[usize; 2]> {
    let games = |index: &usize| ledger.games_of(&identities[*index]);
    let rated = (1..identities.len()).filter(|&index| identities[index] != identities[0]);
    let needy = rated.min_by_key(games).filter(|index| games(index) < games_each)?;
    if games(&needy) == 0 {
        return Some([needy, needy - 1]);
    }
    let ratings = ledger.ratings();
    let information = |other: usize| {
        let gap = ratings.difference(&identities[needy], &identities[other])?;
        let score = expected_score(gap.elo);
        Some((other, score * (1.0 - score) * (gap.high - gap.low)))
    };
    let others = (0..identities.len()).filter(|&other| identities[other] != identities[needy]);
    let (opponent, _) = others.filter_map(information).max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some([needy, opponent])
}
