use std::time::Duration;

use sparring_games::Side;
use sparring_search::{Clock, move_budget};

const KEYWORDS: [&str; 12] = [
    "searchmoves",
    "ponder",
    "wtime",
    "btime",
    "winc",
    "binc",
    "movestogo",
    "depth",
    "nodes",
    "mate",
    "movetime",
    "infinite",
];
/// MCTS has no depth of its own, so `depth d` stands for 2^d simulations.
const MAX_DEPTH: u64 = 20;
const MATE_SIMULATIONS: u32 = 100_000;

pub fn depth_of(simulations: u32) -> u32 {
    simulations.max(2).ilog2()
}

/// The limits of one `go`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Go {
    pub simulations: u32,
    pub time: Option<Duration>,
    /// Whether the engine may move before `time` is up, to save it on its clock.
    pub may_hurry: bool,
    /// No move is sent before `stop`.
    pub infinite: bool,
    /// No move is sent, and no time runs, before `ponderhit`.
    pub ponder: bool,
    pub moves: Vec<String>,
}

impl Go {
    /// `proof_size` is that of the position, for [`Clock::budget`].
    pub fn parse(words: &[&str], mover: Side, proof_size: Option<u64>, overhead: Duration) -> Self {
        let find = |keyword: &str| words.iter().position(|word| word.eq_ignore_ascii_case(keyword));
        // A host may send a negative time once a clock has run out.
        let number = |keyword| {
            Some(words.get(find(keyword)? + 1)?.parse::<f64>().ok()?.clamp(0.0, u32::MAX.into())
                as u64)
        };
        let time = |keyword| number(keyword).map(Duration::from_millis);
        let (left, other, increment) = match mover {
            Side::White => ("wtime", "btime", "winc"),
            Side::Black => ("btime", "wtime", "binc"),
        };
        // A host that gives any part of a clock waits for an answer.
        let own_limit = ["movetime", "nodes", "depth", "mate"].into_iter().find_map(number);
        let guess = [other, increment, "winc", "binc"].into_iter().find_map(time);
        let clock = time(left).or(guess.filter(|_| own_limit.is_none())).map(|left| Clock {
            left,
            increment: time(increment).unwrap_or_default(),
            moves_to_go: number("movestogo").filter(|&moves| moves > 0).map(|moves| moves as u32),
        });
        let fixed_time = time("movetime").map(|time| move_budget(time, overhead));
        let time = fixed_time
            .into_iter()
            .chain(clock.map(|clock| clock.budget(proof_size, overhead)))
            .min();
        let counts = [
            number("nodes").map(|nodes| nodes as u32),
            number("depth").map(|depth| 1 << depth.min(MAX_DEPTH)),
            number("mate").map(|_| MATE_SIMULATIONS),
        ];
        let simulations = counts.into_iter().flatten().min();
        let listed = words.iter().skip(find("searchmoves").map_or(words.len(), |at| at + 1));
        let ponder = find("ponder").is_some();
        Self {
            simulations: simulations.unwrap_or(u32::MAX),
            time,
            may_hurry: fixed_time.is_none() && clock.is_some(),
            infinite: find("infinite").is_some() || (simulations.is_none() && time.is_none()),
            ponder,
            moves: listed
                .take_while(|word| !KEYWORDS.contains(word))
                .map(|&word| word.into())
                .collect(),
        }
    }
}
