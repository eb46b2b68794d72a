use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sparring_games::{Game, Outcome};

/// A game and what it teaches, in terms that are the same for every game.
///
/// The fields are stored by position: changing them makes a new version of the games format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GameRecord {
    /// A FEN, or `None` for the standard start.
    pub start: Option<String>,
    /// The policy index of each move.
    pub actions: Vec<u16>,
    /// In the order of their plies; not every ply has one.
    pub lessons: Vec<Lesson>,
    /// `None` if the game was stopped at the length limit.
    pub outcome: Option<Outcome>,
}

/// The targets for one position.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lesson {
    pub ply: u16,
    /// The legal moves that are not listed have the rest of the policy between them. If no
    /// move has a share, there is nothing to teach the policy.
    pub policy: Vec<MoveTarget>,
    /// The mover's chances to win, draw and lose, and margin.
    pub value: [f32; 4],
}

impl Lesson {
    pub const MOST_MOVES: usize = 24;
}

/// The targets for one move, in six bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MoveTarget(pub [u16; 3]);

impl MoveTarget {
    const PER_SHARE: f32 = u16::MAX as f32;
    const PER_UTILITY: f32 = 1000.0;

    pub fn new(action: u16, share: f32, utility: f32) -> Self {
        let (share, utility) = (share * Self::PER_SHARE, utility * Self::PER_UTILITY);
        Self([action, share.round() as u16, (utility.round() as i16).cast_unsigned()])
    }

    pub fn action(self) -> u16 {
        self.0[0]
    }

    /// Of the policy.
    pub fn share(self) -> f32 {
        f32::from(self.0[1]) / Self::PER_SHARE
    }

    /// What the move is worth to its player, in the unit that search maximises.
    pub fn utility(self) -> f32 {
        f32::from(self.0[2].cast_signed()) / Self::PER_UTILITY
    }
}

/// A record's moves, checked against the rules.
pub struct Replayed<G: Game> {
    pub start: G::State,
    pub moves: Vec<G::Move>,
    pub end: G::State,
}

impl GameRecord {
    pub fn replay<G: Game>(&self, game: &G) -> Result<Replayed<G>> {
        let start =
            self.start.as_ref().map_or_else(|| Ok(game.start()), |fen| game.parse_fen(fen))?;
        let (mut end, mut legal) = (start.clone(), Vec::new());
        let mut moves = Vec::with_capacity(self.actions.len());
        for &action in &self.actions {
            game.legal_moves(&end, &mut legal);
            let choice = legal.iter().find(|&&choice| game.action(&end, choice) == action);
            let &choice = choice.context("a stored game has an illegal move")?;
            game.play(&mut end, choice);
            moves.push(choice);
        }
        let is_sound = |lesson: &Lesson| {
            usize::from(lesson.ply) < moves.len()
                && lesson.policy.len() <= Lesson::MOST_MOVES
                && lesson.value.iter().all(|value| value.is_finite())
        };
        ensure!(self.lessons.iter().all(is_sound), "a stored game has an impossible target");
        Ok(Replayed { start, moves, end })
    }
}
