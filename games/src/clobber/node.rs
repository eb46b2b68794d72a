use super::groups::Colours;
use crate::Side;
use crate::solver::Key;
use crate::values::Value;

/// A position as the solver sees it: its large groups on the board, and the value of the rest.
#[derive(Clone, Copy)]
pub struct Sum<const WORDS: usize> {
    /// The stones of the large groups.
    pub stones: Colours<WORDS>,
    /// The sum of the small groups.
    pub rest: Value,
    pub mover: Side,
    /// The moves since the root of the search.
    pub ply: u16,
    /// The move that led here, as `move_number` gives it.
    pub last_move: u16,
    /// The sum of the large groups' keys, as the mover sees them.
    pub key: Key,
}
