//! Many players on one Elo scale, on which `random` is 0.

mod best;
mod fit;
mod ledger;
mod trend;

use std::ops::ControlFlow;

use anyhow::Result;
use rand::Rng;
use rayon::ThreadPool;
use sparring_games::{Game, random};

pub use self::best::load_checkpoint;
#[doc(hidden)]
pub use self::best::{best_checkpoint, run_of_best};
pub use self::fit::Ratings;
pub use self::ledger::{Entrant, Ledger, Meeting, network_of, search_of, usual_search};
pub use self::trend::{Direction, Trend};
use crate::stats::expected_score;
use crate::{Match, Openings, Player, Stop, Tally, TunedPlayer};

/// What a network searches when rated, unless told otherwise. Training and `rate` agree on it, so
/// that they can share their games.
pub const SIMULATIONS: u32 = 16;

/// A player to be rated; a run's checkpoint also has its step.
#[derive(Clone)]
pub struct Candidate<P = Player> {
    pub player: P,
    pub step: Option<u64>,
}

impl Candidate<TunedPlayer> {
    fn entrant(&self) -> Entrant {
        Entrant {
            identity: self.player.identity(),
            name: self.player.name.clone(),
            step: self.step,
        }
    }
}

pub struct Tournament<'a, G: Game, P = Player> {
    pub game: &'a G,
    /// Likely equals should be neighbours, as a run's checkpoints are in order.
    pub candidates: &'a [Candidate<P>],
    /// Each candidate is owed at least this many games.
    pub games_each: u64,
    pub games_per_meeting: u64,
    pub pool: &'a ThreadPool,
    pub stop: Stop<'a>,
}

impl<G: Game, P: Clone + Into<TunedPlayer>> Tournament<'_, G, P> {
    /// Plays the most useful meeting that is still owed and records it. Returns its tally, or
    /// `None` if nothing is owed or the meeting was stopped.
    pub fn play_next(&self, ledger: &mut Ledger) -> Result<Option<Tally>> {
        self.play_next_from(&Openings::random(self.game, 0), ledger)
    }

    /// As [`Tournament::play_next`], with a new draw of these `openings`.
    pub fn play_next_from(
        &self,
        openings: &Openings<G>,
        ledger: &mut Ledger,
    ) -> Result<Option<Tally>> {
        let field = self.field();
        let identities: Vec<String> = field.iter().map(|entry| entry.player.identity()).collect();
        let Some(pair) = pairing(&identities, ledger, self.games_each) else { return Ok(None) };
        self.play(pair.map(|index| &field[index]), openings, ledger)
    }

    /// Plays a meeting of two of the candidates, by their indices, whether or not it is owed.
    #[doc(hidden)]
    pub fn play_between(
        &self,
        pair: [usize; 2],
        openings: &Openings<G>,
        ledger: &mut Ledger,
    ) -> Result<Option<Tally>> {
        let field = self.field();
        self.play(pair.map(|index| &field[1 + index]), openings, ledger)
    }

    /// The anchor, then the candidates.
    fn field(&self) -> Vec<Candidate<TunedPlayer>> {
        let anchor = Candidate { player: Player::random().into(), step: None };
        let tuned =
            |Candidate { player, step }: Candidate<P>| Candidate { player: player.into(), step };
        [anchor].into_iter().chain(self.candidates.iter().cloned().map(tuned)).collect()
    }

    fn play(
        &self,
        pair: [&Candidate<TunedPlayer>; 2],
        openings: &Openings<G>,
        ledger: &mut Ledger,
    ) -> Result<Option<Tally>> {
        let seed = random::stream(0, "meeting", &[ledger.meetings().len() as u64]).random();
        let (game, players) = (self.game, pair.map(|candidate| &candidate.player));
        let games = self.games_per_meeting.max(1).next_multiple_of(2);
        let mut tally = Tally::default();
        let meeting = Match { game, players, games, seed, pool: self.pool, stop: self.stop };
        meeting.play(openings.with_seed(seed), &mut |report| {
            tally.add(game, &report);
            Ok(ControlFlow::Continue(()))
        })?;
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
