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
    /// Actions with their shares of [`Lesson::WHOLE`]; the other legal moves have the rest
    /// between them. Empty if there is nothing to teach the policy.
    pub policy: Vec<(u16, u16)>,
    /// The mover's chances to win, draw and lose, and margin.
    pub value: [f32; 4],
}

impl Lesson {
    pub const WHOLE: u16 = u16::MAX;
    pub const MOST_MOVES: usize = 24;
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
