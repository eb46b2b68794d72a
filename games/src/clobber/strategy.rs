//! Reads a winning strategy off the solver's table, as the lines of a certificate. `docs/certificates.md`
//! has their format.
//!
//! The loser is always White here, so a board on which Black loses has its colours swapped. A *claim* is a
//! position that White loses with the move. Its line answers each of White's moves with one that leads to
//! another claim.

use std::ops::ControlFlow;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::board::{ClobberBoard, letter, write_rows};
use super::groups::{Board, Colours};
use super::node::Sum;
use super::ordering::numbered_move;
use super::sum::{Sums, with_sums};
use crate::Side::{self, Black, White};
use crate::grid::Grid;
use crate::solver::search::{self, Problem};
use crate::solver::table::Status;
use crate::solver::{Attempt, Key, Table};
use crate::values::{Value, Values};

/// A reply that the table has lost is looked for with so many nodes for each candidate, and then with more.
const FIRST_BUDGET: u64 = 64;
const BUDGET_GROWTH: u64 = 8;

/// Any number of threads may work on one strategy.
pub struct Strategy<const WORDS: usize> {
    position: ClobberBoard,
    grid: Grid<WORDS>,
    /// The claims that have been handed out. One that it forgets is only proved twice.
    claimed: Table,
    listing: Mutex<Listing>,
}

pub struct Claim<const WORDS: usize> {
    stones: Colours<WORDS>,
    /// The number of the value that is added to the stones.
    rest: u32,
}

/// One line of a certificate, and the new claims on which it rests.
pub struct Step<const WORDS: usize> {
    pub line: String,
    pub claims: Vec<Claim<WORDS>>,
}

impl<const WORDS: usize> Strategy<WORDS> {
    /// `claimed` is an empty, checked table with room for the claims.
    ///
    /// # Panics
    /// If the board has more than `64 * WORDS` squares.
    pub fn new(position: &ClobberBoard, claimed: Table) -> Self {
        Self {
            position: position.clone(),
            grid: position.grid(),
            claimed,
            listing: Mutex::default(),
        }
    }

    pub fn header(&self) -> String {
        let rules = if self.position.cannibal { "cannibal" } else { "clobber" };
        format!("sparring certificate 1\nrules {rules}\nboard {}\n", self.position)
    }

    /// States whether `mover` wins, which must be true. Returns `None` if the attempt is stopped.
    pub fn result(
        &self,
        mover: Side,
        wins: bool,
        attempt: &mut Attempt<'_>,
    ) -> Option<Step<WORDS>> {
        let mut stones = self.position.stones();
        if (mover == White) == wins {
            stones.reverse();
        }
        let verdict = if wins { "wins" } else { "loses" };
        let line = format!("result {} {verdict}", letter(Some(mover)));
        self.step(line, attempt, |writer| {
            let root = writer.sums.reduced(stones, Value::ZERO, if wins { Black } else { White });
            if wins {
                return writer.answer(&root);
            }
            writer.lost.push(root);
            Some(())
        })
    }

    /// Answers every move of a claim. Returns `None` if the attempt is stopped.
    pub fn prove(&self, claim: &Claim<WORDS>, attempt: &mut Attempt<'_>) -> Option<Step<WORDS>> {
        let &Claim { stones, rest } = claim;
        let owner = |square| super::groups::owner(stones, square);
        let line =
            format!("lost {} {rest}", write_rows(self.grid.files, self.grid.squares(), owner));
        let mut moves = Vec::new();
        self.board().moves(stones, White, |step, next| moves.push((self.grid.ends(step), next)));
        moves.sort_unstable_by_key(|&(ends, _)| ends);
        self.step(line, attempt, |writer| {
            let values = &mut writer.sums.known.values;
            let (rest, options) = self.listing().with_white_options(rest, values);
            let on_the_board = moves.iter().map(|&(_, next)| (next, rest));
            let in_the_value = options.into_iter().map(|option| (stones, option));
            on_the_board.chain(in_the_value).try_for_each(|(stones, rest)| {
                let child = writer.sums.reduced(stones, rest, Black);
                writer.answer(&child)
            })
        })
    }

    /// Calls `write` with the line of each value that the steps so far have named.
    pub fn write_values<E>(&self, mut write: impl FnMut(&str) -> Result<(), E>) -> Result<(), E> {
        self.listing().forms.iter().try_for_each(|(_, [white, black])| {
            let list =
                |numbers: &[u32]| -> String { numbers.iter().map(|n| format!(" {n}")).collect() };
            write(&format!("value{} |{}\n", list(white), list(black)))
        })
    }

    /// Has `work` complete the `line`. Claims are only handed out once that has succeeded, since it may have to
    /// begin again.
    fn step(
        &self,
        line: String,
        attempt: &mut Attempt<'_>,
        work: impl Fn(&mut Writer<'_, '_, '_, WORDS>) -> Option<()>,
    ) -> Option<Step<WORDS>> {
        with_sums(self.board(), attempt, |sums, attempt| {
            let mut writer =
                Writer { strategy: self, sums, attempt, line: line.clone(), lost: Vec::new() };
            work(&mut writer)?;
            Some(writer.finish())
        })
    }

    fn board(&self) -> Board<'_, WORDS> {
        Board::new(&self.grid, self.position.cannibal)
    }

    fn listing(&self) -> MutexGuard<'_, Listing> {
        self.listing.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Writes one line.
struct Writer<'a, 'b, 'c, const WORDS: usize> {
    strategy: &'a Strategy<WORDS>,
    sums: &'a mut Sums<'b, WORDS>,
    attempt: &'a mut Attempt<'c>,
    line: String,
    /// The positions that the line says are lost for White.
    lost: Vec<Sum<WORDS>>,
}

impl<const WORDS: usize> Writer<'_, '_, '_, WORDS> {
    /// Adds Black's winning move in `position` to the line.
    fn answer(&mut self, position: &Sum<WORDS>) -> Option<()> {
        if self.sums.static_result(position).is_some() {
            self.line += " -";
            return Some(());
        }
        let reply = self.winning_reply(position)?;
        let Sum { mut stones, mut rest, .. } = *position;
        self.line.push(' ');
        match numbered_move(reply.last_move) {
            Some(step) => {
                self.line += &self.strategy.grid.uci(step);
                stones = self.sums.board.after(stones, Black, step);
            }
            None => {
                rest = reply.rest;
                let number = self.strategy.listing().number(rest, &self.sums.known.values);
                self.line += &format!("={number}");
            }
        }
        let next = self.sums.reduced(stones, rest, White);
        self.lost.push(next);
        Some(())
    }

    /// Prefers a reply that needs no new claim, and then the one whose proof was shortest.
    fn winning_reply(&mut self, position: &Sum<WORDS>) -> Option<Sum<WORDS>> {
        let claimed = &self.strategy.claimed;
        let table = self.attempt.table;
        let mut best = None;
        let mut open = Vec::new();
        let _ = self.sums.expand(position, |sums, reply| {
            let key = sums.key(&reply);
            let known = match sums.static_result(&reply) {
                Some(wins) => Some((if wins { Status::Won } else { Status::Lost }, 0)),
                None => table.get_with_nodes(key),
            };
            let nodes = match known {
                Some((Status::Won, _)) => return ControlFlow::Continue(()),
                Some((Status::Lost, 0)) => 0,
                _ if claimed.get(key).is_some() => 0,
                Some((Status::Lost, nodes)) => nodes,
                _ => {
                    open.push(reply);
                    return ControlFlow::Continue(());
                }
            };
            if best.is_none_or(|(least, _)| nodes < least) {
                best = Some((nodes, reply));
            }
            if nodes == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        best.map(|(_, reply)| reply).or_else(|| self.search_replies(open))
    }

    /// Searches the `replies` in turn, with ever more nodes, until one is found to win.
    fn search_replies(&mut self, replies: Vec<Sum<WORDS>>) -> Option<Sum<WORDS>> {
        let mut open: Vec<_> =
            replies.into_iter().map(|reply| (self.sums.move_score(&reply), reply)).collect();
        open.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut budget = FIRST_BUDGET;
        while !open.is_empty() {
            for (score, reply) in std::mem::take(&mut open) {
                self.attempt.most_nodes = self.attempt.nodes.saturating_add(budget);
                match search::mover_wins(self.sums, &reply, self.attempt) {
                    Some(false) => return Some(reply),
                    Some(true) => {}
                    None if self.attempt.is_stopped() || self.sums.is_full() => return None,
                    None => open.push((score, reply)),
                }
            }
            budget = budget.saturating_mul(BUDGET_GROWTH);
        }
        None
    }

    fn finish(mut self) -> Step<WORDS> {
        let Strategy { claimed, .. } = self.strategy;
        let mut claims = Vec::new();
        for position in self.lost {
            let key = self.sums.key(&position);
            if self.sums.static_result(&position).is_none() && claimed.get(key).is_none() {
                // Where room is short, the table then keeps the claims that have most below them.
                let stones = (position.stones[0] | position.stones[1]).len();
                claimed.put(key, Status::Lost, 1 << stones.min(60));
                let rest = self.strategy.listing().number(position.rest, &self.sums.known.values);
                claims.push(Claim { stones: position.stones, rest });
            }
        }
        self.line.push('\n');
        Step { line: self.line, claims }
    }
}

/// The values that a certificate names, numbered so that each comes after its options. A [`Value`] will not do
/// for that, since each thread has its own, and forgets them.
#[derive(Default)]
struct Listing {
    /// Each value's key, and the numbers of White's and of Black's options in rising order.
    forms: Vec<(Key, [Vec<u32>; 2])>,
    numbers: FxHashMap<Key, u32>,
}

impl Listing {
    fn number(&mut self, value: Value, values: &Values) -> u32 {
        let key = values.key(value, White);
        if let Some(&number) = self.numbers.get(&key) {
            return number;
        }
        let options = [White, Black].map(|side| {
            let options = values.options(value, side).iter();
            let mut numbers: Vec<_> = options.map(|&option| self.number(option, values)).collect();
            numbers.sort_unstable();
            numbers
        });
        let number = self.forms.len() as u32;
        self.forms.push((key, options));
        self.numbers.insert(key, number);
        number
    }

    fn value(&self, number: u32, values: &mut Values) -> Value {
        let (key, options) = &self.forms[number as usize];
        values.find(*key).unwrap_or_else(|| {
            let options = options.each_ref().map(|numbers| self.values(numbers, values));
            values.intern(options)
        })
    }

    fn values(&self, numbers: &[u32], values: &mut Values) -> Vec<Value> {
        numbers.iter().map(|&number| self.value(number, values)).collect()
    }

    /// Returns a value, and White's options in the order of their numbers.
    fn with_white_options(&self, number: u32, values: &mut Values) -> (Value, Vec<Value>) {
        let (_, [white, _]) = &self.forms[number as usize];
        (self.value(number, values), self.values(white, values))
    }
}
