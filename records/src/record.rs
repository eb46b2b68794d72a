use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sparring_games::{Game, Outcome, Side};

/// A game with its training targets, in terms that are the same for every game.
///
/// Its fields, and those of its parts, are stored in order and without names, so changing them makes a new
/// version of the games, state and upload formats.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// A FEN, or `None` for the standard start.
    pub start: Option<String>,
    /// The policy index of each move.
    pub actions: Vec<u16>,
    /// The targets are in the order of their plies, and not every ply has one.
    pub targets: Vec<TrainingTarget>,
    /// This is `None` if the game was stopped at the length limit, or was imported and ended by forfeit.
    pub outcome: Option<Outcome>,
}

/// What is known about one position.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrainingTarget {
    pub ply: u16,
    /// The legal moves that are not listed have the rest of the policy between them, which is all of
    /// it if every listed move loses. A position that is proved lost has nothing to teach the policy.
    pub policy: Vec<MoveTarget>,
    /// The win, draw and loss probabilities and the margin, for the side to move. With `search`, this is
    /// search's own value, from which [`Record::value_targets`] makes the target. Without, it is the target.
    pub value: [f32; 4],
    /// This is `None` in imported games, in a teacher's games, and in games stored in version 1.
    pub search: Option<SearchInfo>,
}

/// Where a position's value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SearchInfo {
    pub mover: Side,
    /// Whether the value is exact.
    pub proved: bool,
    /// The training step of the network that searched; `None` if it was not recorded.
    pub network_step: Option<u64>,
}

impl TrainingTarget {
    pub const MOST_MOVES: usize = 24;

    /// Makes a target without search information, whose `value` is learned as it stands.
    pub fn new(ply: u16, policy: Vec<MoveTarget>, value: [f32; 4]) -> Self {
        Self { ply, policy, value, search: None }
    }

    /// Whether the position teaches the policy anything. One that is proved lost does not, unless a move
    /// was chosen in it all the same.
    pub fn has_policy(&self) -> bool {
        let is_lost = self.search.is_none_or(|search| search.proved) && self.value[2] >= 1.0;
        !is_lost || self.policy.iter().any(|tried| tried.share() > 0.0)
    }
}

/// The targets for one move, in six bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MoveTarget([u16; 3]);

impl MoveTarget {
    const PER_SHARE: f32 = u16::MAX as f32;
    const PER_UTILITY: f32 = 1000.0;

    /// This stands for a utility that is not known. No game has margins that come near it.
    const NO_UTILITY: i16 = i16::MIN;

    pub fn new(action: u16, share: f32, utility: Option<f32>) -> Self {
        let share = (share * Self::PER_SHARE).round() as u16;
        let utility =
            utility.map_or(Self::NO_UTILITY, |it| (it * Self::PER_UTILITY).round() as i16);
        Self([action, share, utility.cast_unsigned()])
    }

    pub fn action(self) -> u16 {
        self.0[0]
    }

    /// The move's probability in the policy target.
    pub fn share(self) -> f32 {
        f32::from(self.0[1]) / Self::PER_SHARE
    }

    /// What the move is worth to its player, in the unit that search maximises.
    pub fn utility(self) -> Option<f32> {
        let stored = self.0[2].cast_signed();
        (stored != Self::NO_UTILITY).then(|| f32::from(stored) / Self::PER_UTILITY)
    }
}

/// A record's moves, checked against the rules.
pub struct Replayed<G: Game> {
    pub start: G::State,
    pub moves: Vec<G::Move>,
    pub end: G::State,
}

impl<G: Game> Replayed<G> {
    /// The position before each move, and then the last one.
    pub fn states(&self, game: &G) -> Vec<G::State> {
        let mut states = vec![self.start.clone()];
        for (ply, &choice) in self.moves.iter().enumerate() {
            states.push(game.after(&states[ply], choice));
        }
        states
    }
}

impl Record {
    pub fn replay<G: Game>(&self, game: &G) -> Result<Replayed<G>> {
        let start =
            self.start.as_ref().map_or_else(|| Ok(game.start()), |fen| game.parse_fen(fen))?;
        let mut end = start.clone();
        let mut legal = Vec::new();
        let mut moves = Vec::with_capacity(self.actions.len());
        for &action in &self.actions {
            game.legal_moves(&end, &mut legal);
            let choice = legal.iter().find(|&&choice| game.action(&end, choice) == action);
            let &choice = choice.context("a stored game has an illegal move")?;
            game.play(&mut end, choice);
            moves.push(choice);
        }
        let is_sound = |target: &TrainingTarget| {
            usize::from(target.ply) < moves.len()
                && target.policy.len() <= TrainingTarget::MOST_MOVES
                && target.value.iter().all(|value| value.is_finite())
        };
        ensure!(self.targets.iter().all(is_sound), "a stored game has an impossible target");
        Ok(Replayed { start, moves, end })
    }
}
