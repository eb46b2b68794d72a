//! A game at the terminal, with all that its PGN holds.

use sparring_arena::{Limit, time_control};
use sparring_errors::{BadInput, bad_input, refuse};
use sparring_formats::pgn::{self, Entry, Note, Tags};
use sparring_games::{Game, GameLine, Outcome, Side};
use sparring_search::Level;
use sparring_storage::Seal;

use super::clocks::{self, Clocks};
use super::file::SEAL;

const SIDES: [Side; 2] = [Side::White, Side::Black];
const CLOCK_TAGS: [&str; 2] = ["WhiteClock", "BlackClock"];
const TYPE_TAGS: [&str; 2] = ["WhiteType", "BlackType"];
/// Begins the comment that names a player other than the one in the tags.
const PLAYED_BY: &str = "Played from here on by ";

pub struct Record<G: Game> {
    pub line: GameLine<G>,
    pub human: Side,
    pub opponent: String,
    pub level: Option<Level>,
    pub clocks: Option<Clocks>,
    /// Who lost other than on the board, and PGN's word for how.
    pub conceded: Option<(Side, &'static str)>,
    /// The tags that a resumed game came with.
    tags: Option<Tags>,
    /// The notes before the first move, and then those after each move.
    notes: Vec<Vec<Note>>,
}

impl<G: Game> Record<G> {
    pub fn new(start: G::State, clocks: Option<Clocks>) -> Self {
        Self {
            line: GameLine { start, moves: Vec::new() },
            human: Side::White,
            opponent: String::new(),
            level: None,
            clocks,
            conceded: None,
            tags: None,
            notes: vec![Vec::new()],
        }
    }

    /// `line` has the moves of `entry`.
    pub fn resume(game: &G, entry: &Entry, line: GameLine<G>) -> Result<Self, BadInput> {
        let end = line.position(game);
        if let Some(outcome) = entry.result().or(game.ending(&end)) {
            refuse!("the game is over: {outcome}; `review` goes through it");
        }
        Ok(Self {
            human: human_of(&entry.tags).unwrap_or(game.mover(&end)),
            opponent: String::new(),
            level: entry.tag("Level").and_then(|level| level.parse().ok()),
            clocks: clocks_of(game, entry, &line)?,
            conceded: None,
            tags: Some(entry.tags.clone()),
            notes: entry.notes().into(),
            line,
        })
    }

    /// Says who plays. The names in a resumed game's tags follow a change of sides.
    pub fn seat(&mut self, human: Side, opponent: &str) {
        self.human = human;
        self.opponent = opponent.into();
        let Some(tags) = &mut self.tags else { return };
        if human_of(tags) == Some(!human) {
            let names =
                SIDES.map(|side| tags.get(&side.to_string()).unwrap_or_default().to_owned());
            for (side, name) in SIDES.into_iter().zip(names) {
                tags.set(&(!side).to_string(), name);
            }
        }
        if self.line.moves.is_empty() && human_of(tags).is_some() {
            tags.set(&(!human).to_string(), opponent);
        }
    }

    pub fn outcome(&self, game: &G) -> Option<Outcome> {
        let conceded = self.conceded.map(|(loser, _)| Outcome::win(!loser));
        game.ending(&self.line.position(game)).or(conceded)
    }

    pub fn play(&mut self, mover: Side, choice: G::Move) {
        let mut notes = Vec::new();
        if let Some(clocks) = &mut self.clocks {
            clocks.press(mover);
            notes.push(Note::Comment(format!("[%clk {}]", clocks::written(clocks.left(mover)))));
        }
        if mover != self.human && self.named_opponent().is_some_and(|name| name != self.opponent) {
            notes.push(Note::Comment(format!("{PLAYED_BY}{}", self.opponent)));
        }
        self.line.moves.push(choice);
        self.notes.push(notes);
    }

    /// Takes back all but the first `plies`.
    pub fn truncate(&mut self, plies: usize) {
        self.line.moves.truncate(plies);
        self.notes.truncate(plies + 1);
    }

    /// Who a resumed game says is playing against the person.
    fn named_opponent(&self) -> Option<&str> {
        let commented = self.notes.iter().flatten().rev().find_map(|note| match note {
            Note::Comment(text) => text.strip_prefix(PLAYED_BY),
            _ => None,
        });
        commented.or(self.tags.as_ref()?.get(&(!self.human).to_string()))
    }

    /// A tag that the game came with changes only where play has made it untrue.
    pub fn to_pgn(&self, game: &G) -> String {
        let name = |side| {
            if side == self.human {
                sparring_player::web::PERSON.into()
            } else {
                self.opponent.clone()
            }
        };
        let new = || Tags::roster("Sparring game", 1, SIDES.map(name));
        let mut tags = self.tags.clone().unwrap_or_else(new);
        let has_changed_sides = human_of(&tags) != Some(self.human);
        for side in SIDES {
            tags.set_if_missing(&side.to_string(), name(side));
            if has_changed_sides {
                tags.set(
                    TYPE_TAGS[side as usize],
                    if side == self.human { "human" } else { "program" },
                );
            }
        }
        if let Some(level) = self.level {
            tags.set("Level", level);
        }
        if let Some(clocks @ Clocks { base, increment, .. }) = &self.clocks {
            let control = format!("{}+{}", base.as_secs_f64(), increment.as_secs_f64());
            tags.set_if_missing("TimeControl", control);
            for side in SIDES {
                tags.set(CLOCK_TAGS[side as usize], clocks::written(clocks.left(side)));
            }
        }
        if tags.get("PlyCount").is_some() {
            tags.set("PlyCount", self.line.moves.len());
        }
        let outcome = self.outcome(game);
        if let Some(outcome) = outcome {
            tags.set("Result", outcome.pgn());
            tags.remove("Termination");
        }
        if let Some((_, how)) = self.conceded {
            tags.set("Termination", how);
        }
        tags.set_last(SEAL.tag(), Seal::BLANK);
        pgn::write(game, tags, &self.line, outcome, &self.notes)
    }
}

pub fn control(entry: &Entry) -> Option<Limit> {
    time_control(entry.tag("TimeControl")?).ok()
}

/// The side of the person, if the tags give just one.
fn human_of(tags: &Tags) -> Option<Side> {
    match TYPE_TAGS.map(|name| tags.get(name) == Some("human")) {
        [true, false] => Some(Side::White),
        [false, true] => Some(Side::Black),
        _ => None,
    }
}

/// Each side has what its tag says, or else its last `[%clk]`.
fn clocks_of<G: Game>(
    game: &G,
    entry: &Entry,
    line: &GameLine<G>,
) -> Result<Option<Clocks>, BadInput> {
    let Some(mut clocks) = control(entry).and_then(Clocks::new) else { return Ok(None) };
    let mut state = line.start.clone();
    for (&choice, notes) in line.moves.iter().zip(&entry.notes()[1..]) {
        if let Some(left) = notes.iter().find_map(|note| clocks::parse(note.command("clk")?)) {
            clocks.set(game.mover(&state), left);
        }
        game.play(&mut state, choice);
    }
    for (side, tag) in SIDES.into_iter().zip(CLOCK_TAGS) {
        if let Some(text) = entry.tag(tag) {
            let unreadable = || bad_input!("{tag} '{text}' is no time");
            clocks.set(side, clocks::parse(text).ok_or_else(unreadable)?);
        }
    }
    Ok(Some(clocks))
}
