//! Checks a certificate of who wins a board of Clobber. `docs/certificates.md` has the format, and why a
//! certificate that passes is a proof.
//!
//! Nothing here comes from the solver, and no two things are taken to be equal because their hashes are.

mod board;
mod lines;
mod position;
mod values;

use std::hash::BuildHasher;
use std::io::{self, Read};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::{FxBuildHasher, FxHashSet};

use self::board::{Board, Stones};
use self::lines::Lines;
use self::position::{Calculator, Position};
use self::values::{Forms, Game, Options, Values};

const LEFT: usize = 0;
const RIGHT: usize = 1;
/// A claim takes about this much memory beyond its description.
const CLAIM_BYTES: usize = 48;
/// The values may take this much memory: those that are listed, and those that each thread works out.
const LISTED_BYTES: usize = 4 << 30;
const THREAD_BYTES: usize = 256 << 20;
const MOST_PASSES: u64 = 1 << 10;

/// Returns the text of the certificate from its start, each time that it is called.
pub type Source<'a> = &'a dyn Fn() -> io::Result<Box<dyn Read + 'a>>;

/// What a certificate proves.
#[derive(Debug)]
pub struct Theorem {
    pub rules: String,
    pub board: String,
    /// Whether X and whether O wins by moving first, for each of which that is proved.
    pub wins: [Option<bool>; 2],
    pub claims: u64,
    /// How many times the claims were gone through, so that those in memory stayed within the limit.
    pub passes: u64,
}

/// Returns what the certificate proves, or where it fails to. It keeps about `claim_bytes` of claims in memory.
pub fn verify(source: Source<'_>, threads: usize, claim_bytes: usize) -> Result<Theorem> {
    let (certificate, mut theorem) = Certificate::read(Lines::new(source()?))?;
    let mut shares = vec![Share { remainder: 0, divisor: 1 }];
    while let Some(share) = shares.pop() {
        let Share { remainder, divisor } = share;
        let Some(claims) =
            certificate.claims(Lines::new(source()?), share, threads, claim_bytes)?
        else {
            ensure!(divisor < MOST_PASSES, "its claims need more memory");
            shares.extend(
                [remainder, remainder + divisor]
                    .map(|remainder| Share { remainder, divisor: 2 * divisor }),
            );
            continue;
        };
        let begin = || Pass {
            certificate: &certificate,
            share,
            claims: &claims,
            calculator: certificate.calculator(),
        };
        Lines::new(source()?).share(threads, begin, Pass::check)?;
        theorem.passes += 1;
    }
    Ok(theorem)
}

/// The descriptions that one pass looks up. A hash deals them out, so each belongs to exactly one pass.
#[derive(Clone, Copy)]
struct Share {
    remainder: u64,
    divisor: u64,
}

impl Share {
    fn has(self, description: &[u8]) -> bool {
        (FxBuildHasher.hash_one(description) >> 40) % self.divisor == self.remainder
    }
}

struct Certificate {
    board: Board,
    start: Stones,
    listed: Forms,
}

impl Certificate {
    /// Reads all but the proofs, so the theorem that it returns is only stated.
    fn read(mut lines: Lines<'_>) -> Result<(Self, Theorem)> {
        let mut field = |name: &str| -> Result<String> {
            let (_, line) = lines.next().transpose()?.unwrap_or_default();
            Ok(line
                .strip_prefix(name)
                .with_context(|| format!("it lacks the line '{name}…'"))?
                .into())
        };
        let version = field("sparring certificate ")?;
        ensure!(version == "1", "it has format version {version}, and this checker reads 1");
        let rules = field("rules ")?;
        ensure!(rules == "clobber" || rules == "cannibal", "the rules are not clobber or cannibal");
        let text = field("board ")?;
        let board = Board::like(&text, rules == "cannibal")?;
        let start = board.parse(&text)?;
        let mut theorem = Theorem { rules, board: text, wins: [None; 2], claims: 0, passes: 0 };
        let none = Forms::default();
        let mut values = Values::new(&none);
        for line in lines {
            let (number, line) = line?;
            let read = match line.split_once(' ') {
                Some(("lost", _)) => {
                    theorem.claims += 1;
                    Ok(())
                }
                Some(("value", options)) => list_value(options, &mut values),
                Some(("result", result)) => parse_result(&mut result.split(' '))
                    .map(|(mover, wins)| theorem.wins[mover] = Some(wins)),
                _ => bail!("line {number} is no result, claim or value"),
            };
            read.with_context(|| format!("line {number}"))?;
        }
        ensure!(theorem.wins != [None; 2], "it states no result");
        Ok((Self { board, start, listed: values.own }, theorem))
    }

    fn calculator(&self) -> Calculator<'_> {
        Calculator::new(&self.board, &self.listed)
    }

    /// Returns the descriptions of the claims in `share`, or `None` if they take more than `most_bytes`.
    fn claims(
        &self,
        lines: Lines<'_>,
        share: Share,
        threads: usize,
        most_bytes: usize,
    ) -> Result<Option<FxHashSet<Box<[u8]>>>> {
        let gathered = Mutex::new((FxHashSet::default(), 0));
        let read = lines.share(
            threads,
            || self.calculator(),
            |calculator, line| {
                let Some(claim) = line.strip_prefix("lost ") else { return Ok(()) };
                let description = calculator.describe(self.parse_claim(&mut claim.split(' '))?);
                if share.has(&description) {
                    let (claims, bytes) =
                        &mut *gathered.lock().unwrap_or_else(PoisonError::into_inner);
                    *bytes += CLAIM_BYTES + description.len();
                    ensure!(*bytes <= most_bytes, "the claims do not fit");
                    claims.insert(description);
                }
                Ok(())
            },
        );
        let (claims, bytes) = gathered.into_inner().unwrap_or_else(PoisonError::into_inner);
        if bytes > most_bytes { Ok(None) } else { read.map(|()| Some(claims)) }
    }

    fn parse_claim<'a>(&self, words: &mut impl Iterator<Item = &'a str>) -> Result<Position> {
        let stones = self.board.parse(words.next().unwrap_or_default())?;
        let value = parse_number(words.next().unwrap_or_default(), &self.listed)?;
        Ok(Position { stones, value })
    }
}

fn parse_number(word: &str, listed: &Forms) -> Result<Game> {
    let number = word.parse().ok().filter(|&number: &Game| (number as usize) < listed.count());
    number.with_context(|| format!("'{word}' is not the number of a listed value"))
}

fn list_value(text: &str, values: &mut Values<'_>) -> Result<()> {
    let (left, right) = text.split_once('|').context("a value has a | between its options")?;
    let parse = |side: &str| {
        side.split_whitespace().map(|word| parse_number(word, &values.own)).collect::<Result<_>>()
    };
    let options = [parse(left)?, parse(right)?];
    let number = values.own.count();
    ensure!(values.game(options) as usize == number, "the value is listed twice");
    ensure!(values.bytes() <= LISTED_BYTES, "there are too many values");
    Ok(())
}

/// Returns who moves first, and whether that side wins.
fn parse_result<'a>(words: &mut impl Iterator<Item = &'a str>) -> Result<(usize, bool)> {
    let mover = match words.next() {
        Some("X") => Some(LEFT),
        Some("O") => Some(RIGHT),
        _ => None,
    };
    let wins = match words.next() {
        Some("wins") => Some(true),
        Some("loses") => Some(false),
        _ => None,
    };
    mover.zip(wins).context("a result is X or O, and then wins or loses")
}

/// One thread's part in going through the proofs.
struct Pass<'a> {
    certificate: &'a Certificate,
    share: Share,
    claims: &'a FxHashSet<Box<[u8]>>,
    calculator: Calculator<'a>,
}

impl Pass<'_> {
    fn check(&mut self, line: &str) -> Result<()> {
        let Certificate { board, start, .. } = self.certificate;
        if self.calculator.values.bytes() > THREAD_BYTES {
            self.calculator = self.certificate.calculator();
        }
        let mut words = line.split(' ');
        match words.next() {
            Some("result") => {
                let (mover, wins) = parse_result(&mut words)?;
                let is_lost_by_left = (mover == LEFT) != wins;
                let stones = if is_lost_by_left { *start } else { [start[RIGHT], start[LEFT]] };
                let zero = self.calculator.values.game(Options::default());
                if wins {
                    self.check_won(stones, zero, words.next())?
                } else {
                    self.check_lost(stones, zero)?
                }
            }
            Some("lost") => {
                let Position { stones, value } = self.certificate.parse_claim(&mut words)?;
                for next in
                    board.moves(stones, LEFT).filter_map(|step| board.play(stones, LEFT, step))
                {
                    self.check_won(next, value, words.next())?;
                }
                for option in self.calculator.values.form(value).options[LEFT].clone() {
                    self.check_won(stones, option, words.next())?;
                }
            }
            _ => return Ok(()),
        }
        ensure!(words.next().is_none(), "there are more replies than moves");
        Ok(())
    }

    /// Checks that Right, to move, wins by `reply`.
    fn check_won(&mut self, stones: Stones, value: Game, reply: Option<&str>) -> Result<()> {
        let Certificate { board, listed, .. } = self.certificate;
        let reply = reply.context("a move has no reply")?;
        let Position { stones, value } = self.calculator.reduce(stones, value);
        let form = self.calculator.values.form(value);
        let next = if reply == "-" {
            ensure!(stones == [0; 2] && form.wins[RIGHT], "a move wins, or needs a reply");
            return Ok(());
        } else if let Some(number) = reply.strip_prefix('=') {
            let option = parse_number(number, listed)?;
            form.options[RIGHT].contains(&option).then_some((stones, option))
        } else {
            board
                .parse_move(reply)
                .and_then(|step| board.play(stones, RIGHT, step))
                .map(|next| (next, value))
        };
        let (stones, value) = next.with_context(|| format!("the reply {reply} is not legal"))?;
        self.check_lost(stones, value).with_context(|| format!("after the reply {reply}"))
    }

    /// Checks that Left, to move, loses. The pass that has the position's description does the looking up.
    fn check_lost(&mut self, stones: Stones, value: Game) -> Result<()> {
        let position = self.calculator.reduce(stones, value);
        if position.stones == [0; 2] {
            ensure!(!self.calculator.values.form(position.value).wins[LEFT], "the loser wins");
        } else {
            let description = self.calculator.describe(position);
            let is_missing = self.share.has(&description) && !self.claims.contains(&description);
            ensure!(!is_missing, "the position is not among the claims");
        }
        Ok(())
    }
}
