use std::time::{Duration, Instant};

use sparring_arena::Limit;
use sparring_games::Side;
use sparring_search::Clock;

/// A time of more seconds than this is taken for a typing error.
const LONGEST: f64 = 1e6;

#[derive(Clone, Copy, Debug)]
pub struct Clocks {
    pub base: Duration,
    pub increment: Duration,
    /// Each side's time. That of a running clock is as of when it was started.
    left: [Duration; 2],
    running: Option<(Side, Instant)>,
}

impl Clocks {
    /// `None` unless the limit is a clock.
    pub fn new(limit: Limit) -> Option<Self> {
        let Limit::Clock { base, increment } = limit else { return None };
        Some(Self { base, increment, left: [base; 2], running: None })
    }

    pub fn left(&self, side: Side) -> Duration {
        let used = self.running.filter(|&(running, _)| running == side).map(|(_, at)| at.elapsed());
        self.left[side as usize].saturating_sub(used.unwrap_or_default())
    }

    pub fn set(&mut self, side: Side, left: Duration) {
        self.run(self.running.map(|(running, _)| running));
        self.left[side as usize] = left;
    }

    /// Stops the clock that runs, and starts that of `side`.
    pub fn run(&mut self, side: Option<Side>) {
        self.left = [Side::White, Side::Black].map(|side| self.left(side));
        self.running = side.map(|side| (side, Instant::now()));
    }

    /// Ends the move of `side`. A flag that has fallen stays down.
    pub fn press(&mut self, side: Side) {
        self.run(None);
        if !self.left(side).is_zero() {
            self.left[side as usize] += self.increment;
        }
    }

    /// The side whose time has run out.
    pub fn flagged(&self) -> Option<Side> {
        [Side::White, Side::Black].into_iter().find(|&side| self.left(side).is_zero())
    }

    pub fn for_search(&self) -> [Clock; 2] {
        let increment = self.increment;
        [Side::White, Side::Black].map(|side| Clock {
            left: self.left(side),
            increment,
            moves_to_go: None,
        })
    }
}

/// Formats a time as `4:30`, with hours if there are any, and tenths in the last ten seconds.
pub fn face(time: Duration) -> String {
    match time.as_secs() {
        whole @ ..10 => format!("0:{whole:02}.{}", time.subsec_millis() / 100),
        whole @ ..3600 => format!("{}:{:02}", whole / 60, whole % 60),
        whole => format!("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60),
    }
}

/// Formats a time for PGN, as `0:04:30.2`.
pub fn written(time: Duration) -> String {
    let whole = time.as_secs();
    let tenths = time.subsec_millis() / 100;
    format!("{}:{:02}:{:02}.{tenths}", whole / 3600, whole / 60 % 60, whole % 60)
}

/// Reads `SECONDS`, `MINUTES:SECONDS` or `HOURS:MINUTES:SECONDS`.
pub fn parse(text: &str) -> Option<Duration> {
    let number = |part: &str| part.trim().parse::<f64>().ok().filter(|&number| number >= 0.0);
    let parts: Vec<f64> = text.split(':').map(number).collect::<Option<_>>()?;
    let seconds = parts.iter().fold(0.0, |sum, part| 60.0 * sum + part);
    (parts.len() <= 3 && seconds <= LONGEST)
        .then(|| Duration::from_millis((1e3 * seconds).round() as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_read_back() {
        for (text, shown, stored) in [
            ("4:30", "4:30", "0:04:30.0"),
            ("90", "1:30", "0:01:30.0"),
            ("1:00:05.2", "1:00:05", "1:00:05.2"),
            ("0:09.5", "0:09.5", "0:00:09.5"),
        ] {
            let time = parse(text).unwrap();
            assert_eq!((&*face(time), &*written(time), parse(stored)), (shown, stored, Some(time)));
        }
        for text in ["", "4:", "-5", "nan", "inf", "1e99", "1:2:3:4", "soon"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
