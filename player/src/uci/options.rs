use std::ops::RangeInclusive;
use std::time::Duration;

use sparring_errors::{BadInput, bad_input, refuse};
use sparring_games::{Crazyhouse, Game, uci_variant};
use sparring_search::{Level, Parameters};

/// The integer options, each with its default and its range.
const SPINS: [(&str, u32, RangeInclusive<u32>); 6] = [
    ("Threads", 1, 1..=256),
    ("Hash", 128, 1..=65_536),
    ("Move Overhead", 15, 0..=10_000),
    ("MultiPV", 1, 1..=500),
    ("Skill Level", 20, 0..=20),
    ("Level", 0, 0..=Level::TOP.number()),
];

#[derive(Clone, Debug)]
pub struct Options {
    spins: [u32; SPINS.len()],
    pub show_wdl: bool,
    pub own_book: bool,
    chess960: bool,
    pub parameters: Parameters,
    /// The parameters that came with the network.
    defaults: Parameters,
    variant: String,
}

impl Options {
    pub fn new(game: &str, defaults: Parameters) -> Self {
        Self {
            spins: SPINS.map(|(_, default, _)| default),
            show_wdl: false,
            own_book: true,
            chess960: false,
            parameters: defaults,
            defaults,
            variant: uci_variant(game),
        }
    }

    pub fn threads(&self) -> usize {
        self.spins[0] as usize
    }

    pub fn hash_bytes(&self) -> usize {
        (self.spins[1] as usize) << 20
    }

    pub fn overhead(&self) -> Duration {
        Duration::from_millis(self.spins[2].into())
    }

    pub fn lines_shown(&self) -> usize {
        self.spins[3] as usize
    }

    /// `Level` takes precedence over `Skill Level`.
    pub fn level(&self) -> Option<Level> {
        Level::new(self.spins[5]).or(Level::of_skill(self.spins[4]))
    }

    /// A move as the host wants it written.
    pub fn write_move<G: Game>(&self, game: &G, choice: G::Move) -> String {
        if self.chess960 { game.chess960_uci(choice) } else { game.uci(choice) }
    }

    pub fn declarations(&self) -> Vec<String> {
        let spin = |(name, default, range): (&str, u32, RangeInclusive<u32>)| {
            format!(
                "option name {name} type spin default {default} min {} max {}",
                range.start(),
                range.end()
            )
        };
        let mut lines =
            vec![format!("option name UCI_Variant type combo default {0} var {0}", self.variant)];
        lines.extend(SPINS.map(spin));
        lines.extend(
            ["Ponder", "UCI_ShowWDL"]
                .map(|name| format!("option name {name} type check default false")),
        );
        lines.push("option name OwnBook type check default true".into());
        if self.variant == Crazyhouse.name() {
            lines.push("option name UCI_Chess960 type check default false".into());
        }
        // This option has no effect. lichess-bot sets it by default, and stops if an engine lacks it.
        lines.push("option name SyzygyPath type string default <empty>".into());
        // UCI has no type for a fraction.
        let text = |(name, default)| format!("option name {name} type string default {default}");
        lines.extend(self.defaults.list().into_iter().map(text));
        lines
    }

    /// Takes the words after `setoption`. An option that is not ours is ignored.
    pub fn set(&mut self, words: &[&str]) -> Result<(), BadInput> {
        let split =
            words.iter().position(|word| word.eq_ignore_ascii_case("value")).unwrap_or(words.len());
        let name = words.get(1..split).unwrap_or_default().join(" ");
        let value = words.get(split + 1..).unwrap_or_default().join(" ");
        if let Some(index) = SPINS.iter().position(|spin| spin.0.eq_ignore_ascii_case(&name)) {
            let number: i64 = value
                .parse()
                .map_err(|_| bad_input!("{name} takes a whole number, not '{value}'"))?;
            let range = &SPINS[index].2;
            self.spins[index] = number.clamp((*range.start()).into(), (*range.end()).into()) as u32;
        } else if Parameters::NAMES.contains(&&*name.to_lowercase()) {
            self.parameters.set(&name.to_lowercase(), &value)?;
        } else if name.eq_ignore_ascii_case("UCI_ShowWDL") {
            self.show_wdl = value.eq_ignore_ascii_case("true");
        } else if name.eq_ignore_ascii_case("OwnBook") {
            self.own_book = value.eq_ignore_ascii_case("true");
        } else if name.eq_ignore_ascii_case("UCI_Chess960") {
            self.chess960 = value.eq_ignore_ascii_case("true");
        } else if name.eq_ignore_ascii_case("UCI_Variant")
            && !value.eq_ignore_ascii_case(&self.variant)
        {
            refuse!("this network plays {}, not '{value}'", self.variant);
        }
        Ok(())
    }
}
