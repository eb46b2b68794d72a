//! The solver's view of a position: a sum of groups that cannot affect each other. The small groups
//! are added up into one game value, a group cancels its negative, and only the large groups that
//! remain are searched move by move.

use std::cell::RefCell;
use std::ops::ControlFlow;

use super::group_values::GroupValues;
use super::groups::{Board, Colours};
use super::node::Sum;
use super::ordering::{Features, Ordering, move_number};
use crate::Side;
use crate::grid::Bitboard;
use crate::solver::search::{self, Problem};
use crate::solver::{Attempt, Key};
use crate::values::Value;

/// The limits on the groups that are replaced by their values. A long search can afford larger ones.
#[derive(Clone, Copy)]
struct Limits {
    /// The most stones of a small group, in Clobber and in Cannibal Clobber.
    stones: [usize; 2],
    /// Two values are not added if the sizes of their trees have a larger product.
    sum: u64,
    /// Values are forgotten beyond so many [`GroupValues::entries`].
    entries: usize,
}

const BRIEF: Limits = Limits { stones: [7, 4], sum: 10_000, entries: 1 << 20 };
/// The `stones` and the `sum` of a long search are part of the format of a certificate.
const LONG: Limits = Limits { stones: [8, 5], sum: 30_000, entries: 1 << 23 };

thread_local! {
    static GROUPS: RefCell<GroupValues> = RefCell::default();
    /// The ordering that searches have learned on this thread.
    static LEARNED: RefCell<Ordering> = RefCell::new(Ordering::for_learning());
}

/// Returns whether the mover wins, or `None` if the attempt runs out of nodes or is stopped.
pub fn mover_wins<const WORDS: usize>(
    board: Board<'_, WORDS>,
    stones: Colours<WORDS>,
    mover: Side,
    attempt: &mut Attempt<'_>,
) -> Option<bool> {
    with_sums(board, attempt, |problem, attempt| {
        let root = problem.reduced(stones, Value::ZERO, mover);
        search::mover_wins(problem, &root, attempt)
    })
}

/// Does `work` with this thread's values and ordering. In a long search, work that ends with `None` because
/// the values have filled their memory begins again without them.
pub fn with_sums<const WORDS: usize, T>(
    board: Board<'_, WORDS>,
    attempt: &mut Attempt<'_>,
    mut work: impl FnMut(&mut Sums<'_, WORDS>, &mut Attempt<'_>) -> Option<T>,
) -> Option<T> {
    let board = board.for_attempt(attempt);
    let is_long = attempt.team.is_some();
    let learns = attempt.learns;
    let mut search = |learner: Option<&mut Ordering>| {
        GROUPS.with_borrow_mut(|known| {
            let limits = if is_long { LONG } else { BRIEF };
            let (parts, large, features) = Default::default();
            let problem = &mut Sums { board, limits, known, learner, parts, large, features };
            loop {
                if problem.is_full() {
                    *problem.known = GroupValues::default();
                }
                let result = work(problem, attempt);
                if result.is_some() || !is_long || !problem.is_full() {
                    return result;
                }
            }
        })
    };
    if learns { LEARNED.with_borrow_mut(|learner| search(Some(learner))) } else { search(None) }
}

/// Estimates a proof's nodes as `2^((13 · pairs − 7 · stones) / 20)`, over the large groups' stones and
/// pairs of neighbours (11 and 3 in Cannibal Clobber). It fits random play within a factor of about three.
pub fn proof_size<const WORDS: usize>(board: Board<'_, WORDS>, stones: Colours<WORDS>) -> u64 {
    let groups = board.groups(stones).map(|[white, black]| white | black);
    let large = groups.filter(|group| group.len() > BRIEF.stones[usize::from(board.cannibal)]);
    let large = large.fold(Bitboard::EMPTY, |all, group| all | group);
    let (per_pair, per_stone) = if board.cannibal { (11, 3) } else { (13, 7) };
    let doublings = (per_pair * board.grid.pairs(large) - per_stone * large.len()) / 20;
    1 << doublings.min(63)
}

/// The ordering that this thread has learned, in the form that is built in.
pub fn learned_ordering() -> Vec<u8> {
    LEARNED.with_borrow(Ordering::to_bytes)
}

#[derive(Clone, Copy)]
struct Group<const WORDS: usize> {
    stones: Colours<WORDS>,
    keys: [Key; 2],
}

pub struct Sums<'a, const WORDS: usize> {
    pub board: Board<'a, WORDS>,
    limits: Limits,
    pub known: &'a mut GroupValues,
    learner: Option<&'a mut Ordering>,
    /// The large groups of the node that is being expanded.
    parts: Vec<Group<WORDS>>,
    /// The large groups of the node that is being made.
    large: Vec<Group<WORDS>>,
    features: Features,
}

impl<const WORDS: usize> Sums<'_, WORDS> {
    /// The sum of `stones` and `rest`. The order of the groups decides which of them are added to `rest`, so it
    /// is the one that the format of a certificate fixes: by their lowest squares.
    pub fn reduced(&mut self, stones: Colours<WORDS>, rest: Value, mover: Side) -> Sum<WORDS> {
        let board = self.board;
        let groups = board.grid.groups(board.live(stones));
        self.large.clear();
        self.with_groups(groups.map(|group| stones.map(|side| side & group)), rest, mover)
    }

    /// The sum of `self.large`, `groups` and `rest`.
    fn with_groups(
        &mut self,
        groups: impl IntoIterator<Item = Colours<WORDS>>,
        mut rest: Value,
        mover: Side,
    ) -> Sum<WORDS> {
        for stones in groups {
            if let Some(sum) = self.added(rest, stones) {
                rest = sum;
                continue;
            }
            let keys = self.known.keys(self.board, stones);
            match self.large.iter().position(|other| other.keys[1] == keys[0]) {
                Some(negative) => drop(self.large.remove(negative)),
                None => self.large.push(Group { stones, keys }),
            }
        }
        let stones = [Bitboard::EMPTY; 2];
        let key = Key::default();
        let mut sum = Sum { stones, rest, mover, ply: 0, last_move: move_number(None), key };
        for Group { stones, keys } in &self.large {
            sum.stones = [sum.stones[0] | stones[0], sum.stones[1] | stones[1]];
            sum.key = sum.key.plus(keys[mover as usize]);
        }
        sum
    }

    /// `rest` plus the value of `group`, if both are small enough.
    fn added(&mut self, rest: Value, group: Colours<WORDS>) -> Option<Value> {
        if (group[0] | group[1]).len() > self.limits.stones[usize::from(self.board.cannibal)] {
            return None;
        }
        let value = self.known.value(self.board, group, &|| false);
        let values = &mut self.known.values;
        let size = u64::from(values.size(rest)) * u64::from(values.size(value));
        (size <= self.limits.sum).then(|| values.sum(rest, value))
    }
}

impl<const WORDS: usize> Problem for Sums<'_, WORDS> {
    type Node = Sum<WORDS>;

    fn static_result(&mut self, sum: &Sum<WORDS>) -> Option<bool> {
        let is_all_small = (sum.stones[0] | sum.stones[1]).is_empty();
        is_all_small.then(|| self.known.values.wins_moving_first(sum.rest, sum.mover))
    }

    fn key(&self, sum: &Sum<WORDS>) -> Key {
        sum.key.mixed_with(self.known.values.key(sum.rest, sum.mover))
    }

    fn expand(
        &mut self,
        &Sum { stones, rest, mover, ply, .. }: &Sum<WORDS>,
        mut found: impl FnMut(&mut Self, Sum<WORDS>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut found = |problem: &mut Self, step, child| {
            let child = Sum { ply: ply + 1, last_move: move_number(step), ..child };
            let flow = found(problem, child);
            if let Some(learner) = problem.learner.as_mut().filter(|_| flow.is_break()) {
                learner.killers.record(child.ply, child.last_move);
            }
            flow
        };
        let board = self.board;
        let known = &mut *self.known;
        self.parts.clear();
        self.parts.extend(
            board.groups(stones).map(|stones| Group { stones, keys: known.keys(board, stones) }),
        );
        self.large.clone_from(&self.parts);
        let unmoved = self.with_groups([], rest, !mover);
        for index in 0..self.known.values.options(rest, mover).len() {
            let rest = self.known.values.options(rest, mover)[index];
            found(self, None, Sum { rest, ..unmoved })?;
        }
        let mut flow = ControlFlow::Continue(());
        for index in 0..self.parts.len() {
            board.moves(self.parts[index].stones, mover, |step, next| {
                if flow.is_continue() {
                    self.large.clone_from(&self.parts);
                    self.large.swap_remove(index);
                    let child = self.with_groups(board.groups(next), rest, !mover);
                    flow = found(self, Some(step), child);
                }
            });
        }
        flow
    }

    fn move_score(&mut self, child: &Sum<WORDS>) -> f32 {
        self.features.describe(self.board, child, &self.known.values);
        self.learner.as_deref().unwrap_or_else(|| Ordering::built_in()).move_score(&self.features)
    }

    fn learn(&mut self, sum: &Sum<WORDS>, wins: bool, nodes: u64) {
        if let Some(learner) = &mut self.learner {
            self.features.describe(self.board, sum, &self.known.values);
            learner.learn(&self.features, wins, nodes);
        }
    }

    fn is_full(&self) -> bool {
        self.known.entries() > self.limits.entries
    }
}
